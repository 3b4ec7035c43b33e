"""Linear separation of two classes: support vector machines and deviation models."""

"""Tables, XMCDA and versioned documents, in and out. This folder knows no model."""

import lazy_loader

# Matching names or opening a document should not pay for pandas. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

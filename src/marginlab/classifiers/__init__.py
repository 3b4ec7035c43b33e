"""scikit-learn estimators for the Choquet classifiers and their linear baselines."""

from .assessment import Assessment, Validation, assess
from .choquet import ChoquetClassifier
from .choquet_cv import ChoquetClassifierCV
from .deviation import DeviationClassifier
from .encoding import UnseenLevelWarning
from .rules import NoMeasureError
from .storage import load_classifier, save_classifier
from .tables import read_new_table, read_training_table

__all__ = [
    "Assessment",
    "ChoquetClassifier",
    "ChoquetClassifierCV",
    "DeviationClassifier",
    "NoMeasureError",
    "UnseenLevelWarning",
    "Validation",
    "assess",
    "load_classifier",
    "read_new_table",
    "read_training_table",
    "save_classifier",
]

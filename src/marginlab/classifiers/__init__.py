"""scikit-learn estimators for the Choquet classifiers and their linear baselines."""

from .assessment import Assessment, Validation, assess
from .choquet import ChoquetClassifier
from .choquet_cv import ChoquetClassifierCV
from .decision_rule import NoMeasureError
from .deviation import DeviationClassifier
from .encoding import TableEncoding, UnseenLevelWarning
from .records import Records
from .scaling import fit_scaling
from .scorecard import Scorecard
from .storage import load_classifier, save_classifier
from .tables import read_new_table, read_training_table

__all__ = [
    "Assessment",
    "ChoquetClassifier",
    "ChoquetClassifierCV",
    "DeviationClassifier",
    "NoMeasureError",
    "Records",
    "Scorecard",
    "TableEncoding",
    "UnseenLevelWarning",
    "Validation",
    "assess",
    "fit_scaling",
    "load_classifier",
    "read_new_table",
    "read_training_table",
    "save_classifier",
]

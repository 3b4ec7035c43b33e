"""scikit-learn estimators for the Choquet classifiers and their linear baselines."""

from .assessment import Assessment, Validation, assess
from .choquet import ChoquetClassifier
from .choquet_cv import ChoquetClassifierCV
from .data.encoding import TableEncoding, UnseenLevelWarning
from .data.records import Records
from .data.tables import read_new_table, read_training_table
from .deviation import DeviationClassifier
from .rules.decision_rule import NoMeasureError
from .rules.scaling import fit_scaling
from .rules.scorecard import Scorecard
from .storage import load_classifier, save_classifier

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

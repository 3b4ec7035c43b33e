"""What the statements imply beyond one weight vector: conflicts, robustness and the bootstrap.

``conflict_result``, ``robust_result``, ``resampling`` and ``survey`` hold what users get. The first
searches by ``implicit_hitting_set``, and the second has its methods in ``compatible/``.
"""

from .compatible.polytope import Polytope
from .compatible.relations import necessary_between
from .compatible.sampling import sample_weights
from .conflict_result import Conflicts, conflicts
from .resampling import Bootstrap, bootstrap
from .robust_result import Robustness, robustness
from .survey import SurveyAnalysis, analyse_survey

__all__ = [
    "Bootstrap",
    "Conflicts",
    "Polytope",
    "Robustness",
    "SurveyAnalysis",
    "analyse_survey",
    "bootstrap",
    "conflicts",
    "necessary_between",
    "robustness",
    "sample_weights",
]

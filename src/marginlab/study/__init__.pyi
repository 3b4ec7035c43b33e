from .catalog import Formulation as Formulation
from .catalog import formulations as formulations
from .instances import build_instance as build_instance
from .results import StudyResults as StudyResults
from .results import read_results as read_results
from .study import Study as Study
from .study_file import read_study as read_study
from .study_file import ready_study as ready_study

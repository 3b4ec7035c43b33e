from . import plot as plot
from .write import check_report as check_report
from .write import write_report as write_report

from . import plot as plot
from .page import cell as cell
from .page import figure_bytes as figure_bytes
from .page import plot_text as plot_text
from .page import render_page as render_page
from .plot.canvas import picture as picture
from .write import check_report as check_report
from .write import write_report as write_report

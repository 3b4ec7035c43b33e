from .formulation import Formulation as Formulation
from .formulation import as_markdown as as_markdown
from .formulation import find_builder as find_builder
from .formulation import formulations as formulations
from .latex import escape_latex as escape_latex
from .solver_files.read import ModelFile as ModelFile
from .solver_files.read import model_format as model_format
from .solver_files.write import export as export

"""Criteria weights and Choquet-integral classifiers by margin optimization.

The public names are listed in ``__init__.pyi``. Each loads on first use, so that the command line
starts at once and learning weights never pays for scikit-learn or matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.3.0"

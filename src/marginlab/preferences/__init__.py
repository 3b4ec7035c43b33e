"""Weights from preferences: decision problems, their margin models, and what the result means.

From a table to a result:

1. ``problem`` checks and scales the table (``criteria``), turns it into features under a value
   model (``value``), and reads the ``statements`` and ``restrictions``. Each stated pair is a row
   d = Ψ(a) − Ψ(a′), and ω·d is its *lead*. A *family* is a source of such rows, perhaps too many
   to list: the given pairs, the indifferences, or all pairs that a ranking implies.
2. ``learn`` checks the arguments, and lets ``validation`` choose C if asked.
3. ``instance`` calls the builder, such as ``hard_margin``, and has ``reduction`` solve its model.
4. If that is infeasible, ``irreducible`` names a conflict. Otherwise ``fit`` is the result, and
   ``explanation`` reads each statement's slack and dual from the model. ``summary`` prints it.

For many people, ``choices`` and ``rankings`` make the problem, and ``group`` learns each one's
weights, with the covariance that ``heterogeneity`` finds.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

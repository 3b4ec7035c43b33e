"""Weights from preferences: decision problems, their margin models, and what the result means.

From a table to a result:

1. ``problems/problem`` reads the statements. With ``values/`` it checks and scales the table, turns
   it into features Ψ under a value model, and parses the restrictions. Each stated pair is a row
   d = Ψ(a) − Ψ(a′), and ω·d is its *lead*. A *family* is a source of such rows, perhaps too many
   to list: the given pairs, the indifferences, or all pairs that a ranking implies.
2. ``learn`` checks the arguments, and lets ``validation`` choose C if asked.
3. ``margin_models/instance`` calls the builder that ``spec`` names, such as ``hard_margin``, and
   has ``marginlab.reduction`` solve its model.
4. ``fits/checks`` refuses an answer without weights, with what ``conflicts/`` finds. Otherwise
   ``fits/fit`` is the result: ``value_function`` has its weights and scores, ``explanation`` each
   statement's slack and dual, and ``summary`` prints it.

``surveys/`` makes a problem from many people's choices, and ``problem_files/`` from files.
``groups/`` learns each person's weights.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

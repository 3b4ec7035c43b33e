"""One module a solver. Each hands over a program, and translates the answer without judging it.

To add one, write ``NAME.py`` with ``solve(program, settings) -> Claim``, and give it an entry in
``solvers.SOLVERS``. Users pass such a function as ``solver=``, and ``own`` calls it.
"""

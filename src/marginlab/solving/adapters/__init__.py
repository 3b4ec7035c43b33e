"""One module a solver. Each hands over a program, and translates the answer without judging it.

To add one, write ``NAME.py`` with ``solve(program, settings) -> Claim``, and give it an entry in
``solvers.SOLVERS``. It can then be named anywhere, and ``preferred_solvers`` lists the defaults.
Without duals or a bound in the claim, only feasibility is checked. A solver that Pyomo knows needs
no module.
"""

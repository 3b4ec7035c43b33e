"""What each statement of a decision problem costs, as one table."""

import pandas as pd

from marginlab.preferences import WeightsFit


def dual_table(fit: WeightsFit, everything: bool = False) -> pd.DataFrame:
    """Pairs and binding restrictions, dearest first; by default only those with a dual."""
    binding = fit.binding.assign(state="binding")
    # Under a hard margin only binding rows have a dual, and there may be too many others to list.
    if everything or fit.C is not None:
        pairs = fit.statements
        binding = pd.concat([binding, pairs[pairs["state"] != "binding"]])
    table = binding[["statement", "state", "dual"]].assign(statement=binding["statement"].map(str))
    if not everything:
        table = table[table["dual"] != 0]
    if fit.C is None and fit.objective == fit.norm_value:
        # The margin is 1 / γ(ω), and the duals are those of γ(ω).
        table["margin_cost"] = table["dual"] * fit.margin**2
    return table.sort_values("dual", key=abs, ascending=False, kind="stable", ignore_index=True)

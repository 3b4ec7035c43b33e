"""From a Pyomo model whose large parts are unbuilt to arrays, and from a solution back again."""

"""Print a version's entry for src/marginlab/study/earlier.json, so that its studies resume later.

Run it with that version of marginlab on the path, unedited.
"""

import json
from types import FunctionType

import marginlab
import marginlab_models
from marginlab.study import Study, fingerprint, generators, machine

study = Study("preferences", "hard_margin", "highs")
is_first = hasattr(study, "contenders")  # version 0.2.0
config = type((study.contenders if is_first else study.configs)[0])
pickled = fingerprint.Parcel if is_first else fingerprint.Pickled

values = {"marginlab": marginlab, "marginlab_models": marginlab_models}
public = (getattr(marginlab_models, name) for name in marginlab_models.__all__)
for value in (*public, *generators.GENERATORS.values(), config):
    if isinstance(value, FunctionType | type):
        values[f"{value.__module__.split('.')[0]}:{value.__qualname__}"] = value
entry = {
    "reads_bytecode": is_first,
    "config_class": config.__name__,
    "definitions": {name: pickled.of(value, name).digest for name, value in values.items()},
}
print(json.dumps({f"marginlab {marginlab.__version__} ({machine._code_digest()})": entry}))

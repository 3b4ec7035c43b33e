"""Whatever one value of a stored file is changed to, it opens or is refused by name."""

import copy
import json
import re
import tomllib
from pathlib import Path

import pytest

import marginlab as ml

STORED = Path(__file__).parents[1] / "stored"
REMOVED = object()
JUNK = [REMOVED, None, "x", -1, 0.5, True, [], [[1]], [1, "x"], {}, {"x": 1}]


def paths(node, path=()):
    """The first entry of a list stands for the others, except among steps and lines."""
    keys = node if isinstance(node, dict) else range(len(node))
    for key in keys if isinstance(node, dict) or path in [(), ("steps",)] else keys[:1]:
        yield (*path, key)
        if isinstance(node[key], dict | list):
            yield from paths(node[key], (*path, key))


def changed(document, path, junk):
    node = document = copy.deepcopy(document)
    for key in path[:-1]:
        node = node[key]
    if junk is REMOVED:
        del node[path[-1]]
    else:
        node[path[-1]] = junk
    return document


def as_toml(document):
    def value(item):  # TOML has no null, but it has dates
        if isinstance(item, dict):
            return "{" + ", ".join(f"{json.dumps(k)} = {value(v)}" for k, v in item.items()) + "}"
        if isinstance(item, list):
            return f"[{', '.join(map(value, item))}]"
        return "2020-01-01" if item is None else re.sub("^Infinity", "inf", json.dumps(item))

    return "\n".join(f"{key} = {value(item)}" for key, item in document.items())


FORMATS = {
    ".json": (json.loads, json.dumps),
    ".toml": (tomllib.loads, as_toml),
    ".jsonl": (
        lambda text: list(map(json.loads, text.splitlines()[:3])),
        lambda lines: "".join(f"{json.dumps(line)}\n" for line in lines),
    ),
}


@pytest.mark.parametrize(
    ("name", "read", "stride"),
    [
        ("classifier-1.json", ml.load_classifier, 1),
        ("dialogue-2.json", ml.Elicitation.load, 7),
        ("problem-1.toml", ml.read_problem, 1),
        ("study-1.toml", ml.read_study, 1),
        ("runs-1.jsonl", ml.read_results, 3),
    ],
)
def test_a_changed_value_opens_or_is_refused_by_name(tmp_path, name, read, stride):
    parse, write = FORMATS[Path(name).suffix]
    document, file, refused = parse((STORED / name).read_text()), tmp_path / name, 0
    for path, junk in [(path, junk) for path in paths(document) for junk in JUNK][::stride]:
        file.write_text(write(changed(document, path, junk)))
        try:
            read(file)
        except ml.InputError as error:
            assert name in str(error)
            refused += 1
        except ml.MarginlabError:  # such as a knapsack that has become infeasible
            pass
    assert refused > 50

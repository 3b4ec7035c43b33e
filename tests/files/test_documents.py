import json
import math
from typing import TypedDict

import numpy as np
import pytest

from marginlab.errors import InputError, LimitError
from marginlab.files import (
    check_version,
    read_document,
    read_text,
    read_toml,
    reading,
    write_document,
)


def test_a_document_is_strict_json_and_reads_back(tmp_path):
    path = tmp_path / "m.json"
    write_document(path, "model", 2, {"τ": np.array([0.1, np.nan, -np.inf]), "n": np.int64(3)})
    json.loads(path.read_bytes(), parse_constant=pytest.fail)
    content = {"format": "marginlab-model", "version": 2, "τ": [0.1, None, -math.inf], "n": 3}
    assert read_document(path, "model", 3) == content
    with pytest.raises(InputError, match=r"m\.json is version 2 of the marginlab-model format"):
        read_document(path, "model", 1)
    with pytest.raises(InputError, match="'marginlab-model', where 'marginlab-study'"):
        read_document(path, "study", 2)


def test_a_typed_file_may_leave_out_its_version(tmp_path):
    path = tmp_path / "p.toml"
    path.write_bytes('name = "Zoë"\r\n'.encode("utf-16"))
    assert read_toml(path) == {"name": "Zoë"}
    check_version(path, {}, "problem", 1, required=False)
    for version in (2, "1", True, 0):
        with pytest.raises(InputError, match="version"):
            check_version(path, {"version": version}, "problem", 1, required=False)


@pytest.mark.parametrize("content", ["a = ", "a = " + "[" * 5000, "[" * 100_000, "[]"])
def test_bad_syntax_names_the_file(tmp_path, content):
    (path := tmp_path / "bad").write_text(content)
    for read in (read_toml, lambda path: read_document(path, "model", 1)):
        with pytest.raises(InputError, match="bad is not"):
            read(path)


def test_damage_is_blamed_on_the_file_and_a_bug_is_not(tmp_path):
    class Model(TypedDict):
        mu: list[float]

    for content, cause in [({}, "field `mu`"), ({"mu": [1, "x"]}, r"got `str` - at `\$.mu\[1\]`")]:
        write_document(tmp_path / "m", "model", 1, content)
        with pytest.raises(InputError, match=f"m is damaged: .*{cause}"):
            read_document(tmp_path / "m", "model", 1, Model)
    with pytest.raises(KeyError), reading("m"):
        {}["mu"]
    with pytest.raises(LimitError, match="m: too big"), reading("m"):
        raise LimitError("too big")


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "cars.csv").write_text("12345")
    with pytest.raises(InputError, match=r"no file .*Did you mean 'cars.csv'"):
        read_text(tmp_path / "Cars.cvs")
    with pytest.raises(InputError, match="is a folder"):
        read_text(tmp_path)
    with pytest.raises(InputError, match="Cannot read"):
        read_text(tmp_path / ("x" * 300))
    with pytest.raises(LimitError):
        read_text(tmp_path / "cars.csv", limit=4)

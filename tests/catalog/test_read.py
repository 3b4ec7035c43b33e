"""MPS and LP files as instances, against optima worked out by hand."""

import gzip

import numpy as np
import pytest

import marginlab_models as models
from marginlab.catalog import export
from marginlab.errors import InputError
from marginlab.solving import solve
from marginlab.study import build_instance

LP = """\\ Preis in €
Maximize
 profit: 3 tables + 2 chairs - idle + 10
Subject To
 wood: 2 tables + chairs <= 7.5
 pairs: chairs - 2 tables = 0
 nothing: 0 tables >= -1
Bounds
 -2 <= idle <= 4
 unused free
General
 tables
End
"""
MPS = """NAME ranged
OBJSENSE
    MAX
ROWS
 N gain
 L span
 G empty
 N note
COLUMNS
 M 'MARKER' 'INTORG'
 x gain 1 span 2
 M 'MARKER' 'INTEND'
 y gain -1 span 1
 y note 1
RHS
 RHS span 9 gain -100
RANGES
 R span 3
BOUNDS
 UP B x 2
ENDATA
"""


@pytest.mark.parametrize(
    ("name", "content", "optimum"),
    [
        ("m.lp", LP.encode(), 3 + 4 + 2 + 10),
        ("M.LP", LP.replace("\n", "\r\n").encode("utf-8-sig"), 19),
        ("m.mps", MPS.encode(), 2 - 2 + 100),
        ("xpress.mps", MPS.replace("\n    MAX", "  MAXIMIZE").encode(), 100),
        ("pulp.mps", b"*SENSE:Maximize\n" + MPS.replace("OBJSENSE\n    MAX\n", "").encode(), 100),
        ("named.mps", MPS.replace("ROWS", "OBJNAME\n gain\nROWS").encode(), 100),
        ("gurobi.lp", b"min\n - 4 x[0,a] + [ 2 x[0,a] ^2 ] / 2\nst\n c[0]: x[0,a] <= 1\nend", -3),
        ("tight.lp", b"min\n o:[2 x[0]^2]/2-4 x[0]+[2 y^2]/2\nst\nend", -4),
        ("m.mps.gz", gzip.compress(MPS.encode()), 100),
        ("q.lp", b"min\n o: - 3 x + [ 2 x^2 + 2 x * y + 2 y^2 ] / 2\nst\nbounds\n y free\nend", -3),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_gives_its_optimum(tmp_path, name, content, optimum):
    (tmp_path / name).write_bytes(content)
    assert solve(build_instance(tmp_path / name)).objective == pytest.approx(optimum)


@pytest.mark.parametrize("name", ["chairs", "x[-1,Köln][2]"])
def test_the_model_has_the_names_of_the_file(tmp_path, name):
    (tmp_path / "m.lp").write_text(LP.replace("chairs", name), encoding="utf-8")
    solve(model := build_instance(tmp_path / "m.lp"))
    assert model.x[name].value == pytest.approx(2) and model.row["wood"].upper == 7.5


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_an_exported_model_comes_back(tmp_path, suffix):
    X = np.random.default_rng(0).normal(size=(15, 3))
    model = models.m3(X @ X.T, np.where(X[:, 0] > 0, 1, -1), C=2)
    export(model, path := tmp_path / f"m{suffix}")
    sign = -1 if suffix == ".mps" else 1
    assert solve(build_instance(path)).objective == pytest.approx(sign * solve(model).objective)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("7.5", "7,5", r"m\.lp:5"),
        ("End\n", "", "expected `end`"),
        ("2 tables + chairs", "2 tables + 1 + chairs", "constant on the left-hand side"),
        ("2 tables + chairs", "[ tables^2 ]", "quadratic constraints"),
        ("End", "SOS\n s: S1:: tables:1 chairs:2\nEnd", "SOS"),
        ("General\n tables", "Semi\n idle", "idle is semi-continuous"),
        (LP, "", "no variables"),
        ("tables", "gen", "gen is also a keyword"),
    ],
    ids=range(8),
)
def test_nothing_is_dropped_without_a_word(tmp_path, old, new, said):
    (tmp_path / "m.lp").write_text(LP.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=said):
        build_instance(tmp_path / "m.lp")


def test_another_objective_than_the_first_is_refused(tmp_path):
    (tmp_path / "m.mps").write_text(MPS.replace("ROWS", "OBJNAME\n note\nROWS"))
    with pytest.raises(InputError, match="objective note"):
        build_instance(tmp_path / "m.mps")

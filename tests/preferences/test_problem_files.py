"""Tables and files of statements as people lay them out, through ``read_problem``."""

import gzip
from pathlib import Path

import pandas as pd
import pytest

import marginlab as ml
from files.test_xmcda import comparisons, performances

EXAMPLES = Path(__file__).parents[2] / "examples"
FLATS, PAIRS = EXAMPLES / "flats.csv", EXAMPLES / "flats_pairs.csv"
PREFLIB = """# NUMBER VOTERS: 3
# ALTERNATIVE NAME 1: thé
# ALTERNATIVE NAME 2: café
2: 1,2
1: 2,1
"""


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def test_names_may_stand_behind_a_column_of_distinct_whole_scores(saved):
    turned = saved("t.csv", pd.read_csv(FLATS).iloc[:, ::-1].to_csv(index=False))
    plain, found = (
        ml.learn_weights(ml.read_problem(path, prefer=PAIRS, minimize=["rent", "commute"]).problem)
        for path in (FLATS, turned)
    )
    assert found.weights.to_dict() == pytest.approx(plain.weights.to_dict())


def test_whole_numbers_that_statements_use_are_names(saved):
    table = saved("t.csv", "bus,x,y\n17,1,2\n4,2,1\n9,0,0\n")
    assert ml.read_problem(table, prefer=[(17, 4)]).problem.criteria.names == ["x", "y"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("better,worse\nHarbour,Market\nStation,\n", "line 3: a cell of this pair is empty"),
        ("Pairs\n\nworse,better\n\nMarket,Harbour\n,Station\n", "line 6: a cell of this pair"),
        ("who,better,worse\nAnn,Harbour,Market\n,Station,Market\n", "line 3: a cell of"),
        ("Harbour\nMarket\n", "has one column, but needs two"),
    ],
)
def test_a_fault_in_a_file_of_pairs_is_placed(saved, text, message):
    with pytest.raises(ml.InputError, match=message):
        ml.read_problem(FLATS, prefer=saved("pairs.csv", text))


@pytest.mark.parametrize(
    ("text", "suspect"),
    [
        ("x,y,z\n0.2,0.5,0.3\n0.7,0.5,0.6\n0.4,0.8,0.7\n", "1"),
        ("car,x,y\na,0.7,0.5\nb,0.4,0.8\nw,0.4,0.6\n", "'w'"),
        ("x,y\n0.6,0.4\n0.3,0.7\n0.9,0.5\n", None),
        ("x,y\n0.9,0.5\n0.3,0.7\n0.8,0.4\n", None),
    ],
)
def test_a_row_that_could_be_weights_or_fractional_scores_is_pointed_out(saved, text, suspect):
    loaded = ml.read_problem(saved("t.csv", text))
    found = [remark.split(",")[0] for remark in loaded.remarks if "row of weights" in remark]
    assert found == ([f"The scores of {suspect}"] if suspect else [])
    assert len(loaded.problem.actions) == 3


def test_an_xmcda_sources_directions_hold_beside_the_users_and_with_rankings(saved):
    def row(name, *scores):
        cells = (f"<real>{score}</real>" for score in scores)
        return performances(name, **dict(zip(("cost", "noise"), cells, strict=True)))

    scale = "<quantitative><preferenceDirection>min</preferenceDirection></quantitative>"
    source = saved(
        "p.xml",
        '<x:XMCDA xmlns:x="http://www.decision-deck.org/2009/XMCDA-2.1.0">'
        f'<criteria><criterion id="cost"><scale>{scale}</scale></criterion>'
        '<criterion id="noise"/></criteria>'
        f"<performanceTable>{row('a', 1, 2)}{row('b', 2, 1)}</performanceTable>"
        f"{comparisons('preference', ('a', 'b'))}</x:XMCDA>",
    )
    both = ml.read_problem(source, minimize=["noise"]).problem
    assert set(both.criteria.minimized) == {"cost", "noise"}
    ranked = ml.read_problem(source, rankings=saved("r.csv", "person,a,b\nAnn,1,2\n")).problem
    assert ranked.criteria.minimized == ["cost"]


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        ("a.soc", PREFLIB.replace(" ", "\xa0"), {}),
        ("a.soc", PREFLIB.replace("\n", "\r\n\r\n").encode("utf-16"), {}),
        ("a.soc", PREFLIB.encode("mac-roman"), {"encoding": "mac-roman"}),
        ("a.SOC.gz", gzip.compress(PREFLIB.encode(), mtime=0), {}),
    ],
    ids=["hard spaces", "Windows", "named encoding", "packed"],
)
def test_preflib_files_as_people_save_them(saved, name, content, keys):
    problem = ml.read_problem(saved(name, content), **keys).problem
    assert problem.actions.tolist() == ["thé", "café"]
    assert problem.statements.pairs.tolist() == [[0, 1], [0, 1], [1, 0]]


def test_keys_that_choices_cannot_use_are_refused(saved):
    votes = saved("a.soc", PREFLIB)
    for keys in ({"rankings": votes}, {"prefer_weights": [1, 2, 3]}, {"assign": FLATS}):
        with pytest.raises(ml.InputError, match=next(iter(keys))):
            ml.read_problem(votes, **keys)
    with pytest.raises(ml.InputError, match="names no alternatives"):
        ml.read_problem(saved("b.soc", "2: 1,2\n"))

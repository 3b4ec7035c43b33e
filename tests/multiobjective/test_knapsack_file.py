"""Knapsacks from tables and from benchmark files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from marginlab.errors import InputError, LimitError, MarginlabError
from marginlab.multiobjective import read_knapsack

EXAMPLES = Path(__file__).parents[2] / "examples"
ZITZLER = "knapsack problem specification (2 knapsacks, 3 items)\n" + "".join(
    f"=\nknapsack {k}:\n capacity: +{capacity}\n"
    + "".join(f" item {j}:\n  weight: +{w}\n  profit: +{r}\n" for j, (w, r) in enumerate(items, 1))
    for k, capacity, items in [(1, 10, [(4, 9), (6, 8), (3, 2)]), (2, 7, [(5, 3), (3, 6), (2, 1)])]
)


@pytest.mark.parametrize(
    ("name", "content", "capacity"),
    [
        ("a.in", "3 2\n10\n4 5 1.5\n6 2 7\n3 -1 2\n1\nthe front is never read\n", None),
        ("a.txt", "\ufeffMy items\r\n3\t2\r\n\r\n10 # kg\r\n4  5 1,5\r\n6 2 7\r\n3 −1 2", None),
        (
            "a.dat",
            "# N\n3\n# P\n2\n# K\n1\n# f1\n5\n2\n\n-1\n# f2\n1.5\n7\n2\n#\n4\n6\n3\n\n10\n",
            None,
        ),
        ("a.dat", "2\n3\n10\n[[5,2,-1],\n[1.5,7,2]]\n[4,6,3]\n", None),
        ("a.dat", "2\r\n3\r\n10\r\n[ [5, 2, -1], [1.5, 7, 2] ]\r\n[4, 6, 3]", None),
        ("a.dat", "3 2 1\n5 2 -1\n1.5 7 2\n4 6 3\n10\n", None),
        ("a.csv", "item,f1,weight,f2\na,5,4,1.5\nb,2,6,7\nc,-1,3,2\ncapacity,,10,\n", None),
        (
            "a.csv",
            "Items\n\nitem;kg;f1;f2\na;4;5;1,5\n;;;\nb; 6;2;7\nc;3;-1;2\n\nCAPACITY;10;;\n",
            None,
        ),
        ("a.csv", "item,kg,f1,f2\nCapacity:,10,-,-\na,4,5,1.5\nb,6,2,7\nc,3,-1,2\n", None),
        ("a.tsv", "item\tWeight\tf1\tf2\n1\t4\t5\t1.5\n2\t6\t2\t7\n3\t3\t-1\t2\n", 10),
        ("a.csv", "item,kg,f1,f2\na,4,5,1.5\nb,6,2,7\nc,3,-1,2\ncapacity,99,,\n", {"KG": 10}),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_one_knapsack_in_every_form(tmp_path, name, content, capacity, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    knapsack = read_knapsack(tmp_path / name, capacity)
    assert knapsack.profits.to_numpy().tolist() == [[5, 2, -1], [1.5, 7, 2]]
    assert knapsack.weights.to_numpy().tolist() == [[4, 6, 3]]
    assert knapsack.capacity.tolist() == [10] and knapsack.profits.index.tolist() == ["f1", "f2"]


@pytest.mark.parametrize("text", [ZITZLER, ZITZLER.upper(), ZITZLER.partition("=\n")[2]])
def test_each_of_zitzlers_knapsacks_is_an_objective_and_a_capacity_row(tmp_path, marginlab, text):
    (path := tmp_path / "knapsack.3.2").write_text(text)
    knapsack = read_knapsack(path)
    assert knapsack.profits.to_numpy().tolist() == [[9, 8, 2], [3, 6, 1]]
    assert knapsack.weights.to_numpy().tolist() == [[4, 6, 3], [5, 3, 2]]
    assert knapsack.capacity.tolist() == [10, 7]
    # The first two items would be worth more, but they fit the first knapsack only.
    best = json.loads(marginlab("elicit", path, "--simulate", "1,1", "--json")[1])["best"]
    assert best["objectives"] == {"f1": 10, "f2": 7}


def test_a_workbook_with_two_resources(tmp_path):
    pd.read_csv(EXAMPLES / "projects.csv").assign(note="x").to_excel(
        tmp_path / "p.xlsx", index=False
    )
    knapsack = read_knapsack(tmp_path / "p.xlsx", ignore="Note")
    assert knapsack.capacity.to_dict() == {"cost": 2400, "staff": 34}
    assert knapsack.profits.loc["emissions saved", "Market hall"] == -40


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("3 2\n10\n4 5 1\n6 2\n3 1 2\n", "line 4 has 2 numbers"),
        ("3 2\n10\n4 5 1\n", "ends after 1 of its 3 items"),
        ("2 2\n10\n4 5 1\n6 x 7\n", "line 4: 'x' is not a number"),
        ("2 2\n10\n4 5 1\n6 2 7\n3 1 2\n", "line 5.*more items"),
        ("2\n2\n1\n5 2\n1 7\n4\n", "ends in constraint 1"),
        ("2\n2\n1\n5 2\n1 7\n4 6\n10\n3\n", "line 8: '3' is past the end"),
        ("item,kg,f1,f2\na,4,5,1\nb,6,2,7\n", "no capacity.*vOptLib, Zitzler"),
        ("2\n2\n9\n[[1,2,3],\n[4]]\n[5,6]\n", "list 1 has 3 numbers"),
        ("3\n2\n9\n[[1,2],\n[3,4]]\n[5,6]\n", "ends in the weights"),
        (ZITZLER.replace("3 items", "4 items"), "title has 2 knapsacks 4 items"),
        (ZITZLER.removesuffix("  profit: +1\n"), "knapsack 2 has 2 lines of profit, not 3"),
        (ZITZLER.replace("profit: +9", "price: +9"), "line 7: 'price: .9' is no capacity"),
        ("item,kg,f1,f2\ntype,min,max,min\na,4,5,1\nb,6,2,7\ncapacity,5,,\n", "better on 'f2'"),
        ("item,kg,f1,f2\na,4,,1\nb,6,2,7\ncapacity,5,,\n", "item 'a' has no 'f1'"),
        ("item,kg,f1,f2\na,4,red,1\nb,6,blue,7\ncapacity,5,,\n", "'f1' holds words"),
    ],
)
def test_faults_name_their_place(tmp_path, content, message):
    (tmp_path / "k.txt").write_text(content)
    with pytest.raises(InputError, match=rf"k\.txt.*{message}"):
        read_knapsack(tmp_path / "k.txt")


def test_a_huge_count_is_refused_before_anything_is_read(tmp_path):
    (tmp_path / "k.in").write_text("999999999999 3\n10\n")
    with pytest.raises(LimitError, match="100,000"):
        read_knapsack(tmp_path / "k.in")


@given(
    st.lists(
        st.sampled_from(
            ["1", "2", "0", "\n", "\n", " ", ",", "#", "-", "x", "1e999", "²", "capacity"]
        ),
        max_size=30,
    )
)
def test_any_text_gives_a_knapsack_or_a_clear_error(tmp_path, parts):
    for start in ("", "1 2\n", "1\n1\n1\n", "1\n1\n1\n[", "knapsack 1:\ncapacity: "):
        (tmp_path / "k.txt").write_text(start + "".join(parts), encoding="utf-8")
        try:
            assert np.isfinite(read_knapsack(tmp_path / "k.txt").profits).all(axis=None)
        except MarginlabError as error:
            assert "k.txt" in str(error)

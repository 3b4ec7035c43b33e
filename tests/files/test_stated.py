"""What a file says beside its scores is used or refused, and never taken for an action."""

import bz2
import gzip
import lzma
import zipfile

import openpyxl
import pytest
import xlsxwriter

import marginlab as ml

HEADER, ROWS = "bike,range,price\n", "Ash,90,1300\nElm,120,2100\nFir,60,950\n"
SCORES = {"range": [90, 120, 60], "price": [1300, 2100, 950]}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


STATED = {
    "signs below": HEADER + "{rows}weight,0.6,0.4\ntype,1,-1\n",
    "words first": HEADER + "Criteria type,Benefit,Cost\nweights,3,5\n{rows}",
    "no label": HEADER + "{rows}\n,MAX,min\n\nSource: the makers\n",
    "plus and minus": HEADER + "{rows}impacts,+,-\nveto,30,500\n",
    "one stated": HEADER + "direction,,min\n{rows}",
    "above the header": "weight,0.5,0.5\n,max,min\n" + HEADER + "{rows}",
    "apart above the header": "Bikes\nsense,1,-1\n\n" + HEADER + "{rows}",
    "block": "criterion,direction\nPrice,-1\nrange,1\n\n" + HEADER + "{rows}",
    "block of words": "price,minimise\n" + HEADER + "{rows}",
    "block with weights": "criterion,weight,goal\nprice,1,min\nrange,1,max\n\n" + HEADER + "{rows}",
    "block below": HEADER + "{rows}\nprice,min\nrange,max\n",
    "list": "minimize,price\n\n" + HEADER + "{rows}",
}


@pytest.mark.parametrize("more", [0, 300])
@pytest.mark.parametrize("layout", STATED)
def test_directions_are_used(saved, layout, more):
    rows = ROWS + "".join(f"b{k},70,1000\n" for k in range(more))
    table = ml.read_table(saved(STATED[layout].format(rows=rows)))
    assert len(table) == 3 + more and table[:3].to_dict("list") == SCORES
    assert table.attrs["minimize"] == ["price"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + ROWS + "type,1,0", "line 5: this looks like a row of directions"),
        (HEADER + ROWS + "kierunek,1,-1", "line 5: this looks like a row of directions"),
        ("price,min\n\n" + HEADER + ROWS + "type,1,1", "contradicts"),
        ("prize,min\nrange,max\n\n" + HEADER + ROWS, "line 1: 'prize' has a direction, but no"),
        ("price,2\nrange,1\n\n" + HEADER + ROWS, "lines 1 to 2: a second table"),
        ("a,1,2\nb,3,4\n\nn,x,y,z\nc,1,2,3\nd,1,2,3\ne,1,2,4", "lines 1 to 2: a second table"),
        (",Costs,,Benefits\nn,x,y,z\nc,1,2,3\nd,1,2,3", "line 1: only some columns"),
        ("0\tpear\t1\t0\n1\tplum\t1\t0\n", "header seems to be missing"),
        ("pear,NA,7\nplum,1,0\n", "header seems to be missing"),
        ("price,range\n1300,90\n950,60\n-1,1", "line 4: this looks like"),
        ("area,light\n62.5,8\n48,5\ntbd,3\n", "'area', holds measurements"),
    ],
)
def test_what_is_unclear_is_refused(saved, content, message):
    with pytest.raises(ml.InputError, match=message):
        ml.read_table(saved(content))


@pytest.mark.parametrize(
    "content",
    [
        "plan,cost,benefit\na,1,-1\nb,2,3\nc,-1,1\n",
        ",min,max\na,NA,NA\nb,2,3\nweight,4,5\n",
        "n,x,y\na,-,-\nb,2,3\nc,4,5\n",
        "n,look,feel\na,+,-\nb,+,+\nc,-,+\n",
        "Year,2024\nRound,3\n\nn,x,y\na,1,2\nb,2,3\nc,4,5\n",
    ],
)
def test_actions_that_only_resemble_directions_stay(saved, content):
    table = ml.read_table(saved(content), missing=True)
    assert len(table) == 3 and not table.attrs


def test_a_problem_gets_the_stated_directions(saved):
    path = saved(HEADER + ROWS + "type,1,-1")
    for own in ([], ["Price"], ["range"]):
        problem = ml.read_problem(path, minimize=own).problem
        assert sorted(problem.criteria.minimized) == sorted({"price", *map(str.lower, own)})


def test_the_names_may_stand_in_another_column(saved):
    path = saved("price,range,bike\n1300,90,Ash\n950.5,60,Fir\n.5,.5,weight\n-1,1,type")
    problem = ml.read_problem(path).problem
    assert (problem.actions.tolist(), problem.criteria.minimized) == (["Ash", "Fir"], ["price"])


def test_a_row_of_weights_alone_is_no_action(saved):
    assert len(ml.read_problem(saved(HEADER + ROWS + "Weight,60%,40%")).problem.actions) == 3
    with pytest.raises(ml.InputError, match="looks like weights"):
        ml.read_problem(saved(HEADER + ROWS + "Weight,3,5"))


@pytest.mark.parametrize(
    ("first", "settings", "actions"),
    [
        (["area", 62.5, 48, 70], {}, [1, 2, 3]),
        (["area", "62 m²", "48 m²", "70 m²"], {}, [1, 2, 3]),
        (["doors", 4, 2, 4], {}, [1, 2, 3]),
        (["price", 62, 48, 70], {"minimize": "Price"}, [1, 2, 3]),
        (["area", 62, 48, 70], {"name_column": "none"}, [1, 2, 3]),
        (["area", 62, 48, 70], {"name_column": "Light"}, ["8", "5", "6"]),
        (["flatID", 62, 48, 70], {}, ["62", "48", "70"]),
        (["flat", 11, 12, 13], {}, ["11", "12", "13"]),
        (["flat", 6.1, 4.2, 7.3], {"prefer": [["6.1", "4.2"]]}, ["6.1", "4.2", "7.3"]),
        (["area", 62, 48, 70], {}, None),
    ],
)
def test_measurements_are_not_names(saved, first, settings, actions):
    rest = ["light,rank", "8,1", "5,3", "6,2"]
    path = saved("".join(f"{cell},{others}\n" for cell, others in zip(first, rest, strict=True)))
    if actions is None:
        with pytest.raises(ml.InputError, match="could hold names or scores"):
            ml.read_problem(path, rank_column="rank")
        return
    problem = ml.read_problem(path, rank_column="rank", **settings).problem
    assert problem.actions.tolist() == actions
    assert (first[0] in problem.criteria.names) == (actions[0] in (1, "8"))


@pytest.mark.parametrize("rows", [2, 300])
def test_a_first_column_without_a_heading_names_the_rows(saved, rows):
    content = '"","x","y"\n' + "".join(f'"0{k}",{k},2\n' for k in range(rows))
    table = ml.read_table(saved(content), index=False, text=[0])
    assert table.loc["01"].to_dict() == {"x": "1", "y": 2}


@pytest.mark.parametrize(
    ("header", "better"),
    [
        *((h, "Ash") for h in ("better,worse", "a,b", "Bike 1,Bike 2", "first,second", "from,to")),
        *((h, "Ash") for h in ("chosen,other", "bike,preferred to", "liked,not liked")),
        *((h, "Elm") for h in ("less preferred,more preferred", "loser_id,winner_id")),
        *((h, "Elm") for h in ("notChosen,chosen", "bike,worse than", "bike,beaten by")),
        *((h, "Elm") for h in ("schlechter,besser", "other,preferred")),
        *((h, None) for h in ("lower,higher", "Asg,Elk", "best,winner")),
    ],
)
def test_the_headings_of_pairs_say_which_is_better(saved, header, better):
    table, pairs = saved(HEADER + ROWS), saved(f"{header}\nAsh,Elm\n", "pairs.csv")
    if better is None:
        with pytest.raises(ml.InputError, match="does not say which column is the better"):
            ml.read_problem(table, prefer=pairs)
    else:
        problem = ml.read_problem(table, prefer=pairs).problem
        assert problem.actions[problem.statements.pairs[0, 0]] == better


@pytest.mark.parametrize(("key", "heading"), [("ranking", "total score"), ("grades", "Rank")])
def test_scores_do_not_pass_for_ranks(saved, key, heading):
    given = saved(f"bike,{heading}\nAsh,1\nElm,2\n", "said.csv")
    with pytest.raises(ml.InputError, match="would be the better ones"):
        ml.read_problem(saved(HEADER + ROWS), **{key: given})


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_packed_table(saved, suffix, module, monkeypatch):
    packed = module.compress((HEADER + ROWS).encode())
    assert ml.read_table(saved(packed, f"t.csv.{suffix}")).to_dict("list") == SCORES
    for damaged in (packed[:-9], packed[:20] + bytes(9) + packed[29:], ROWS.encode()):
        with pytest.raises(ml.InputError, match="Cannot read"):
            ml.read_table(saved(damaged, f"t.csv.{suffix}"))
    monkeypatch.setattr("marginlab.files.tables.read.MAX_FILE_BYTES", 1000)
    with pytest.raises(ml.LimitError):
        ml.read_table(saved(module.compress(ROWS.encode() * 100), f"t.csv.{suffix}"))


def test_a_zipped_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("data/t.csv", HEADER + ROWS)
        archive.writestr("__MACOSX/data/._t.csv", "")
    assert ml.read_table(path).to_dict("list") == SCORES
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", "")
    with pytest.raises(ml.InputError, match="holds 2 files"):
        ml.read_table(path)


def test_formulas_that_were_never_calculated(tmp_path):
    rows = [["n", "x", "twice"], ["a", 0, "=2*B2"], ["b", 4, "=2*B3"]]
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        for name in ("bare", "with values"):
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
        sheet.write_formula("C3", "=2*B3", None, 8)
    assert ml.read_table(path, sheet="with values")["twice"].tolist() == [0, 8]
    with pytest.raises(ml.InputError, match="'bare', cell C2: the formula was never calculated"):
        ml.read_table(path, sheet="bare")
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    with pytest.raises(ml.InputError, match="never calculated"):
        ml.read_table(path, missing=True)


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("x,y\n0.6,0.4\n7,9\n8,6\n", False),
        ("x,y,z\n0.5,0.3,0.2\nmin,max,max\n0.7,0.9,0.1\n0.8,0.6,0.4\n", False),
        ("x,y,z\n250,16,3\n200,18,5\n50%,30%,20%\nmin,max,max\n", False),
        ("van,x,y,z\nwagi,0.5,0.3,0.2\na,250,16,3\nb,200,18,5\n", True),
    ],
)
def test_a_row_of_weights_needs_no_label_to_be_noticed(text, index, tmp_path):
    (path := tmp_path / "t.csv").write_text(text)
    with pytest.raises(ml.InputError, match=r"line [24]: this looks like a row of weights"):
        ml.read_table(path, index=index)


def test_scores_that_are_shares_are_no_weights(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n0.6,0.4\n0.3,0.7\n0.9,0.5\n")
    assert ml.read_table(path, index=False)["x"].tolist() == [0.6, 0.3, 0.9]

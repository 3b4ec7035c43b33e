"""Delimited text as people save it gives the clean table, or an error that names the place."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn import datasets

from marginlab.errors import InputError, LimitError
from marginlab.files import read_table
from marginlab.files.tables import delimited

CLEAN = "car,price,share,comfort\nNA,1250.5,0.25,High\n007,-980,0.073,Low\nZoë,12400,1,High\n"
TABLE = pd.DataFrame(
    {"price": [1250.5, -980, 12400], "share": [0.25, 0.073, 1], "comfort": ["High", "Low", "High"]},
    pd.Index(["NA", "007", "Zoë"], name="car"),
)


@pytest.fixture
def read(tmp_path):
    def saved_and_read(content, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return saved_and_read


def semicolons(*prices):
    return ("car;price;share;comfort\nNA;{};25%;High\n007;{};7,3 %;Low\nZoë;{};100%;High\n").format(
        *prices
    )


SPELLINGS = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed": CLEAN.replace("ë", "e\u0308\u200b"),
    "stated separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "spaces": CLEAN.replace(",", " ,\xa0"),
    "aligned": CLEAN.replace(",", "    "),
    "title": "Cars, new and used\n\nExported,2024-05-01,,\n" + CLEAN,
    "group headings": ",Money,,Other\n" + CLEAN,
    "comment": "# a, b, c, d\n" + CLEAN,
    "notes": CLEAN + "\nPrices of May\nSource: a, b\n",
    "empty rows and columns": "".join(f",{r},,\n,,,,,,\n" for r in CLEAN.splitlines()),
    "protected zeros": CLEAN.replace("007", '="007"'),
    "german": semicolons("1.250,5", "-980", "12.400"),
    "french": semicolons("1\u202f250,50 €", "−980 €", "12\xa0400 €"),
    "swiss": semicolons("CHF 1’250.50", "CHF -980", "CHF 12'400"),
    "accounting": semicolons("$1,250.50", "($980.00)", "$12,400.00"),
    "units": semicolons("1250,5 km", "-980km", "1,24E+04 km"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_gives_the_clean_table(read, spelling):
    assert_frame_equal(read(SPELLINGS[spelling], "t.txt"), TABLE, check_exact=True)


@pytest.mark.parametrize(
    ("encoding", "header", "name"),
    [
        ("cp1253", "Μέσο;Τιμή;Άνεση", "Μετρό"),
        ("cp1253", "όνομα;τιμή;χρόνος", "α1"),
        ("cp1252", "Auto;Größe;Preis €", "Müller"),
        ("cp1252", "país;precio;año", "España"),
        pytest.param(
            *("cp1252", "país;año;m²", "España"),
            marks=pytest.mark.xfail(reason="chardet scores Greek the same on so few letters"),
        ),
        ("cp1250", "město;výška;šířka", "Plzeň"),
        ("cp1250", "miasto;cena;wielkość", "Łódź"),
        ("cp1251", "город;цена;площадь", "Москва"),
        ("cp1254", "şehir;fiyat;büyüklük", "İstanbul"),
        ("cp1257", "miestas;kaina;dydžių", "Panevėžys"),
        ("cp932", "名前;価格;大きさ", "東京"),
        ("cp1252", "nom;durée;qualité", "Citroën"),
        ("utf-8", "n;CO₂;Δt", "a"),
        ("utf-8", "n;β;x", "a"),
        ("utf-8", "имя;цена;東京", "Łódź"),
    ],
)
def test_short_files_keep_their_letters(read, encoding, header, name):
    table = read(f"{header}\r\n{name};1;2\r\nb;3;4\r\n".encode(encoding))
    assert [table.index.name, *table.columns, table.index[0]] == [*header.split(";"), name]


def test_the_only_accent_may_come_last(read):
    rows = "".join(f"a{row},{row}\n" for row in range(40_000))
    assert read(f"n,x\n{rows}é,1\n").index[-1] == "é"


def test_another_code_page_can_be_named(read):
    assert read("n;x\nŁódź;1\n".encode("cp1250"), encoding="cp1250").index[0] == "Łódź"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("n,x\na,1\n\nb,tbd\nc,3", r"t.csv, line 4, column 'x': 'tbd' is not a number"),
        ("n,x\na,1\nb,\nc,3", "line 3, column 'x': an empty cell"),
        ("n,x\na,1\nb,n/a", "line 3, column 'x': 'n/a'"),
        ("n,x\na,1\nb,inf", "line 3, column 'x': 'inf'"),
        ("n,x,y\na,1,2\nb,3,4\nc", "line 4, column 'x': an empty cell"),
        ("n;x\na;12\nb;1.234", r"line 3.*could be 1.234 or 1234.*--decimal"),
        ('n,x\na,"1,234"', "could be 1.234 or 1234"),
        ("n;x\na;1,5\nb;2.5\nc;3,5", "line 3.*another decimal mark"),
        ("n,x\na,5%\nb,7", "line 3.*not in the unit"),
        ("n,x\na,$5\nb,7 €", "line 3.*not in the unit"),
        ("n,x\na,1\nb,2\na,3", "line 4: the name 'a' is also in line 2"),
        ("n,x\na,1\n,2", "line 3: the row has no name"),
        ("n,x,y\n,kg,m\na,1,2\nb,3,4", "line 2: the row has no name.*if it holds units"),
        ("n,x,x\na,1,2", "line 1: two columns are named 'x'"),
        ("n,,y\na,1,2\nb,3,4", "line 2: '1' is in column 2, which has no name"),
        ("n,x\na,1,5\nb,2,5", "line 2: '5' is in column 3"),
        ("a,1.5,7\nb,2,3", "line 1: '1.5' is a number"),
        ('n,x\n"a,1\n"b,2\nc,3', "line 2: a quotation mark"),
        ('n,x\na,1\n"b,2\nc,3\n', "line 3: a quotation mark"),
        ("n,x\na,1\nb,2\nTotal,3", "line 4: 'Total' holds the sum"),
        ("n,x,y\na,1,5\nb,2,5\nc,7,6\nAverage,3.3,5.33", "line 5: 'Average' holds the mean"),
        ("n;x\na;1\nb;2\nΜέσος όρος:;1,5", "line 4: .* holds the mean"),
        ("n,x,y\na,1,5\nb,2,4\nMin,1,4\nMax,2,5", "line 4: 'Min' holds the minimum"),
        ("n,x,y\na,1,5\nb,3,4\nStd. Dev.,1.41,0.71", "line 4: .* the standard deviation"),
        ("n,x\na,1\nb,4\nMax,2\nTotal,7\ncapacity,5", "line 5: 'Total' holds the sum"),
        ("n,x\n", "no rows"),
        ("\n,,\n", "is empty"),
        ("n\na\nb", "only one column"),
        ('{"a": 1}', "not a table"),
    ],
)
def test_a_fault_is_named_with_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "value"),
    [
        ("n,x\na,1.234", {}, 1.234),
        ("n;x\na;1.234", {"decimal": ","}, 1234),
        ("n;x\na;1,234", {"decimal": ","}, 1.234),
        ("n;x\na;1,234\nb;0,125", {}, 1.234),
        ("n;x;y\na;1.234;2,5", {}, 1234),
        ("n\tx\ty\na\t1,234\t2.5", {}, 1234),
    ],
)
def test_evidence_or_an_option_settles_the_decimal_mark(read, content, options, value):
    assert read(content, **options).loc["a", "x"] == value


def test_missing_values_on_request(read):
    table = read("n,x,level\nNA,?,None\nb,2,n/a\nc,#N/A,\nd,,Low", missing=True)
    assert table.index[0] == "NA"
    assert table["x"].isna().tolist() == [True, False, True, True]
    assert table["level"].fillna("gap").tolist() == ["None", "gap", "gap", "Low"]


def test_words_and_codes_stay_text(read):
    table = read(
        "n,code,stars,Doors,class\na,A11,1 star,02,1.0\nb,1A,2 stars,5more,2", text=["doors", -1]
    )
    assert table.loc["a"].tolist() == ["A11", "1 star", "02", "1.0"]
    with pytest.raises(InputError, match="Did you mean 'price'"):
        read(CLEAN, text=["prise"])


def test_years_and_an_empty_corner_can_head_columns(read):
    assert list(read(",2023,2024\na,1,2").columns) == ["2023", "2024"]
    assert read(",price\na,1\nb,2").to_dict() == {"price": {"a": 1, "b": 2}}


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("1,02\n3,1", [["1", "02"], ["3", "1"]]),
        ("My choices\n\na;b\nb;c\n\nAs of May", [["a", "b"], ["b", "c"]]),
        ("b\na,b\nb,c\n\nc", [["b", ""], ["a", "b"], ["b", "c"], ["c", ""]]),
        ("a,b\n\nc,d,e\nf,g,h", [["a", "b", ""], ["c", "d", "e"], ["f", "g", "h"]]),
        ("a\n\nb\n\nc", [["a"], ["b"], ["c"]]),
    ],
)
def test_no_statement_is_lost_without_a_header(read, content, rows):
    assert read(content, text=True, index=False, header=False).to_numpy().tolist() == rows


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("options", [{}, {"missing": True}, {"text": True, "header": False}])
@pytest.mark.parametrize(
    "ending",
    ["", "\n\nSource: us", "z|1|x|1", "z|1||1", "z|1|NA|1", "z|1|inf|1", "z|1.234|2|3", "007|1|2|3",
     "z|1|2|3|4", "z|1", '"y\nz"|1|2|3', '"z|1|2|3', "\n|||\nz|1|2|3\n"],
)  # fmt: skip
def test_long_files_are_read_as_short_ones_are(read, monkeypatch, separator, options, ending):
    rows = "".join(f"{row:03}|{row}|{row / 7}|{row % 2}\n" for row in range(250))
    content = f"Title\n\nn|x|y|z\n{rows}{ending}".replace("|", separator)
    content = content.replace(".", ",") if separator == ";" else content

    def outcome():
        try:
            return read(content, **options).to_csv()
        except InputError as error:
            return str(error)

    quick = outcome()
    monkeypatch.setattr(delimited, "HEAD_ROWS", 1000)
    assert quick == outcome()


@pytest.mark.parametrize("rows", [3, 300])
def test_lines_are_counted_through_quoted_breaks_and_uneven_rows(read, rows):
    body = "".join(f'"a{row},\nb",5" x,{row}\n\n' for row in range(rows))
    content = "\n" * 70 + f"n,size,x\n{body}"
    assert read(content).iloc[-1].tolist() == ['5" x', rows - 1]
    with pytest.raises(InputError, match=f"line {72 + 3 * rows}, column 'x': 'tbd'"):
        read(content + "z,,tbd")


def test_public_data_reads_as_in_pandas(shared_data):
    paths = sorted(shared_data.glob("*/*.csv"))
    assert paths
    for path in paths:
        index = path.stem == "thierry_cars"
        expected = pd.read_csv(path, index_col=0 if index else None)
        assert_frame_equal(read_table(path, index=index), expected, check_dtype=False, rtol=1e-14)


@pytest.mark.parametrize(
    "load", [datasets.load_iris, datasets.load_breast_cancer, datasets.load_diabetes]
)
def test_packaged_data_reads_as_it_was_written(read, load):
    table = load(as_frame=True).frame
    assert_frame_equal(
        read(table.to_csv(index=False), index=False), table.astype(float), check_exact=True
    )


def test_formatted_numbers_are_exact(read):
    values = np.random.default_rng(0).normal(size=300) * 10.0 ** np.arange(-10, 20).repeat(10)
    rows = (f"a{row};{value:,.3f} €;{value:.6E}" for row, value in enumerate(values))
    table = read("n;x;y\n" + "\n".join(rows).translate(str.maketrans(".,", ",.")))
    assert table["x"].tolist() == [float(f"{value:.3f}") for value in values]
    assert table["y"].tolist() == [float(f"{value:.6E}") for value in values]


def test_limits(read, monkeypatch):
    with pytest.raises(LimitError, match="20,000 columns"):
        read("n" + ",x" * 20_000 + "\na,1")
    with pytest.raises(LimitError, match="a line of more than 10,000,000 bytes"):
        read("x" * 10_000_001)
    monkeypatch.setattr("marginlab.files.tables.read.MAX_FILE_BYTES", 10)
    with pytest.raises(LimitError, match="larger than"):
        read(CLEAN)


def test_a_small_csv_loads_nothing_heavy(tmp_path):
    (tmp_path / "t.csv").write_bytes(CLEAN.encode())
    program = (
        "import sys, marginlab.errors; before = set(sys.modules);"
        "import marginlab.files as files; files.read_table('t.csv');"
        "heavy = {'pyomo', 'scipy', 'python_calamine', 'xlsxwriter', 'defusedxml'};"
        "assert not heavy & set(sys.modules) - before"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("rows", [2, 200])
def test_a_function_can_pick_the_text_columns(read, rows):
    table = read("x,zip code\n" + "1,007\n" * rows, index=False, text=lambda names: names[1:])
    assert table.iloc[-1].tolist() == [1, "007"]


@pytest.mark.parametrize("last", ["Average,2,9,1", "Max,3,4,2", "Total,1,1,1", "Median,5,5,5"])
def test_an_action_may_be_named_like_a_statistic(tmp_path, last):
    (path := tmp_path / "t.csv").write_text(f"n,x,y,z\na,1,5,7\nb,3,6,9\n{last}\n")
    assert read_table(path).index[-1] == last.split(",")[0]

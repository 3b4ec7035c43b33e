import csv
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from marginlab.errors import InputError, LimitError
from marginlab.files import atomic_path, read_document, read_table, write_tables, write_text

NAMES = ["=1+1", "'=1", "+a", "-5", "@x", "a;=1+1", '"q", r', "<r>x</r>", "{=1}", "http://a.example",
         "NA", "007", "Τιμή", "a\nb", '="007"']  # fmt: skip
TABLE = pd.DataFrame({"=score": np.full(len(NAMES), -1.234)}, pd.Index(NAMES, name="action"))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_our_output_reads_back(tmp_path, suffix):
    write_tables(path := tmp_path / f"out{suffix}", {"scores": TABLE})
    assert_frame_equal(read_table(path), TABLE, check_exact=True)


def test_no_text_becomes_a_formula(tmp_path):
    write_tables(tmp_path / "out.xlsx", {"a/b": TABLE, "A:B": TABLE["=score"]})
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["a b", "A B 2"]
    cells = [(cell.value, cell.data_type, cell.hyperlink) for cell in book.active["A"][1:]]
    assert cells == [(name, "s", None) for name in NAMES]

    write_tables(tmp_path / "out.csv", {"scores": TABLE})
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert not any(text[0] in "=+-@" for text in header + [name for name, _ in rows])
    assert {value for _, value in rows} == {"-1.234"}


def test_json_tables_match_the_stored_sample(tmp_path):
    weights = pd.Series({"price": 0.75, "time": np.nan}, name="weight").rename_axis("criterion")
    pairs = pd.DataFrame({"better": ["=a"], "worse": [7], "holds": [True]})
    write_tables(tmp_path / "out.json", {"weights": weights, "pairs": pairs})
    stored = read_document(Path(__file__).parents[1] / "stored" / "tables-1.json", "tables", 1)
    assert read_document(tmp_path / "out.json", "tables", 1) == stored


def test_what_cannot_be_written_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="must end in"):
        write_tables(tmp_path / "out.ods", {"t": TABLE})
    with pytest.raises(InputError, match="no folder"):
        write_tables(tmp_path / "absent" / "out.csv", {"t": TABLE})
    with pytest.raises(LimitError):
        write_tables(tmp_path / "out.xlsx", {"t": pd.Series(["x" * 40_000])})
    assert not list(tmp_path.iterdir())


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_text(path := tmp_path / "out.txt", "old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as draft:
        assert draft.suffix == ".txt"
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name == "nt", reason="links and modes")
def test_links_and_permissions(tmp_path):
    (source := tmp_path / "in.xml").write_text("data")
    source.chmod(0o600)
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("in.xml", "soft", "hard"):
        for inputs in ([None, source], str(source), [tmp_path]):
            with pytest.raises(InputError, match="is an input"):
                write_text(tmp_path / name, "lost", inputs=inputs)
    write_text(tmp_path / "soft", "new")
    assert (source.read_text(), source.stat().st_mode & 0o777) == ("new", 0o600)

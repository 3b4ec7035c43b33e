"""Whatever a file holds, reading it gives a result or a MarginlabError."""

import io
import zipfile
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marginlab.errors import MarginlabError
from marginlab.files import read_document, read_table, read_toml, read_xmcda, write_tables

PIECES = [*',,,;;\t|\n\n\n\r" ab\'=#%€-.(0', "1", "2.5", "1,234", "1e400", "NA", "é", "\u200b",
          "\0", "sep=", "Total", "Note: ", "１"]  # fmt: skip
TEXT = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
OPTIONS = st.fixed_dictionaries(
    {
        "index": st.booleans(),
        "header": st.booleans(),
        "missing": st.booleans(),
        "text": st.sampled_from([(), True, ["a"], [-1]]),
        "decimal": st.sampled_from([None, ".", ","]),
    }
)
TAGS = """performanceTable alternativePerformances alternativeID performance criterionID value real
label NA criteria criterion alternatives alternative active pairs pair initial terminal interval
alternativesComparisons criteriaComparisons criteriaValues criterionValue methodParameters
parameter alternativesValues alternativeValue"""
XML = st.recursive(
    st.sampled_from(["", "a", "1", "false"]),
    lambda inner: st.builds(
        lambda tag, parts: f'<{tag} id="mobius rank">{"".join(parts)}</{tag}>',
        st.sampled_from(TAGS.split()),
        st.lists(inner, max_size=3),
    ),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any")


def check_table(path, **options):
    with suppress(MarginlabError):
        table = read_table(path, **options)
        assert len(table) and table.index.is_unique and table.columns.is_unique
        assert options.get("missing") or np.isfinite(table.select_dtypes(float)).all(axis=None)


@settings(max_examples=150)
@given(st.sampled_from([b"", b"\xff\xfe", b"PK\3\4", b"\xd0\xcf\x11\xe0", b"<"]), st.binary())
def test_any_bytes(folder, start, rest):
    (path := folder / "bytes").write_bytes(start + rest)
    check_table(path)
    for read in (read_toml, read_xmcda, partial(read_document, kind="model", version=1)):
        with suppress(MarginlabError):
            assert read(path) is not None


@settings(max_examples=500)
@given(
    TEXT,
    st.sampled_from([0, 2, 130]),
    st.sampled_from(["r{0},{0},x\n", "{0};1,5\n"]),
    TEXT,
    OPTIONS,
)
def test_anything_around_the_rows_of_a_table(folder, above, count, row, below, options):
    content = above + "".join(map(row.format, range(count))) + below
    (path := folder / "t.txt").write_bytes(content.encode())
    check_table(path, **options)


@settings(max_examples=150)
@given(XML)
def test_any_xml(folder, content):
    (path := folder / "t.xml").write_text(f"<XMCDA>{content}</XMCDA>")
    check_table(path)


@settings(max_examples=100)
@given(st.integers(0, 700), st.integers(0, 20), TEXT)
def test_a_workbook_with_a_damaged_sheet(folder, start, length, patch):
    write_tables(path := folder / "t.xlsx", {"t": pd.DataFrame({"x": [1, 2]}, ["a", "b"])})
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if "sheet1" in name:
                data = data[: -start - length - 1] + patch.encode() + data[-start - 1 :]
            new.writestr(name, data)
    check_table(path)

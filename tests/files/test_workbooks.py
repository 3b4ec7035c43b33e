import datetime

import odf.opendocument
import odf.table
import openpyxl
import pandas as pd
import pytest

from marginlab.errors import InputError, LimitError
from marginlab.files import read_table

ROWS = [["car", "price", "sold"], [7, 1.234, True], ["007", "2,5", False], ["NA", 3, True]]


def save(path, **sheets):
    with pd.ExcelWriter(path, engine="odf" if path.suffix == ".ods" else "openpyxl") as book:
        for name, rows in sheets.items():
            frame = pd.DataFrame(rows, dtype=object)
            frame.to_excel(book, sheet_name=name, header=False, index=False, startrow=2, startcol=1)
    return path


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_a_sheet_with_a_title_and_numbers_typed_as_text(tmp_path, suffix):
    table = read_table(
        save(tmp_path / f"t{suffix}", empty=[], cars=[["Cars", None, None], [None] * 3, *ROWS])
    )
    assert table["price"].to_dict() == {"7": 1.234, "007": 2.5, "NA": 3}
    assert table["sold"].tolist() == ["TRUE", "FALSE", "TRUE"]


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_a_number_that_became_a_date_is_named_by_its_cell(tmp_path, suffix):
    path = save(tmp_path / f"t{suffix}", cars=[*ROWS, ["b", datetime.date(2024, 5, 1), True]])
    with pytest.raises(InputError, match="sheet 'cars', cell C7, column 'price': '2024-05-01"):
        read_table(path)


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = save(tmp_path / "t.xlsx", Old=ROWS[:2], New=ROWS)
    with pytest.raises(InputError, match="several sheets: 'Old', 'New'"):
        read_table(path)
    assert [len(read_table(path, sheet=sheet)) for sheet in ("new ", 1, "2")] == [3, 1, 3]
    with pytest.raises(InputError, match=r"Unknown sheet 'Neww'\. Did you mean 'New'"):
        read_table(path, sheet="Neww")


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_a_sheet_of_notes_is_passed_over_unless_one_column_could_be_the_table(tmp_path, suffix):
    path = save(tmp_path / f"t{suffix}", notes=[["Exported in May"], ["Prices in €"]], cars=ROWS)
    assert read_table(path).index.tolist() == ["7", "007", "NA"]
    with pytest.raises(InputError, match="several sheets: 'notes', 'cars'"):
        read_table(path, index=False)


def test_a_far_off_value_is_refused_and_a_far_off_format_is_not(tmp_path):
    book = openpyxl.load_workbook(path := save(tmp_path / "t.xlsx", cars=ROWS))
    book.active["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    book.save(path)
    assert len(read_table(path)) == 3
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(LimitError, match="1,048,576 rows and 16,384 columns"):
        read_table(path)


def test_a_cut_off_workbook(tmp_path):
    path = save(tmp_path / "t.xlsx", cars=ROWS)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cannot be opened as a workbook"):
        read_table(path)


def test_a_far_off_value_in_ods_is_refused(tmp_path):
    book = odf.opendocument.load(path := save(tmp_path / "t.ods", cars=ROWS))
    far = odf.table.TableRow(numberrowsrepeated=9000)
    far.addElement(odf.table.TableCell(numbercolumnsrepeated=9999))
    far.addElement(odf.table.TableCell(valuetype="float", value=1))
    book.getElementsByType(odf.table.Table)[0].addElement(far)
    book.save(path)
    with pytest.raises(LimitError, match="10,000 columns"):
        read_table(path)

import numpy as np
import pytest

from marginlab.errors import InputError
from marginlab.files import match_names, parse_number


def test_names_match_however_they_are_retyped():
    known = ["Fuel cost", "Zoë", "Τιμή", "O’Neil", "7", "007", ("a", 1)]
    wanted = [" fuel\xa0 COST", "zoe\u0308", "ΤΙΜΗ", "o'neil", 7.0, "007", ("a", 1)]
    assert match_names(wanted, known, "criterion") == known
    assert match_names(np.array(["2", "1"]), range(3), "action") == [2, 1]


def test_an_exact_name_wins_and_a_doubtful_one_is_refused():
    assert match_names(["AB", "ab"], ["ab", "AB"], "action") == ["AB", "ab"]
    with pytest.raises(InputError, match="'Ab' could be 'ab' or 'AB'"):
        match_names(["Ab"], ["ab", "AB"], "action")
    with pytest.raises(InputError, match=r"Unknown criterion 'prise'\. Did you mean 'price'"):
        match_names(["prise"], ["price"], "criterion")
    with pytest.raises(InputError, match="cannot be the name"):
        match_names([["a"]], ["a"], "action")


@pytest.mark.parametrize(
    ("text", "value"),
    [("1.234", 1.234), ("0,125", 0.125), (" 1 200,5", 1200.5), ("−3", -3), ("7.3%", 0.073),
     ("1e-3", 0.001), (".5", 0.5), ("5.", 5), ("€1,234.5", 1234.5), ("12,34,567", 1234567)],
)  # fmt: skip
def test_typed_numbers(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize("text", ["", "1,234", "nan", "1e999", "1_0", "1.2.3", "1 2", "--1", "5 k"])
def test_what_is_no_clear_number_is_refused(text):
    with pytest.raises(InputError):
        parse_number(text)

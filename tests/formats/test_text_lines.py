import pytest

from dataprep.errors import DataprepError, DataprepWarning
from tests.formats.tables import read


def test_lines_are_kept_as_typed_whatever_ends_them():
    text = '\ufeff010\r\n "a", b \nc\u2028d\x0ce\n\n'
    assert read(text, format="text") == ["010", ' "a", b ', "c\u2028d\x0ce"]


def test_blank_lines_are_skipped_with_a_warning_or_kept():
    with pytest.warns(DataprepWarning, match="`keep_empty: true`"):
        assert read("a\n\nb\n", format="text") == ["a", "b"]
    assert read("a\n\nb\n", format="text", keep_empty=True) == ["a", "", "b"]


def test_another_encoding_is_an_option():
    data = "title\nnaïve\n".encode("cp1252")
    with pytest.raises(DataprepError, match=r"a\.text, line 2.*`encoding`"):
        read(data, format="text")
    assert read(data, format="text", encoding="cp1252", skip_rows=1) == ["naïve"]

import shlex
import subprocess
import sys

import pytest

from dataprep.errors import DataprepError
from tests.formats.tables import read
from tests.support.commands import DATAPREP
from tests.support.media import write


def test_lines_are_kept_as_typed_whatever_ends_them():
    text = '\ufeff010\r\n "a", b \nc\u2028d\x0ce\n\n'
    assert read(text, format="text") == ["010", ' "a", b ', "c\u2028d\x0ce"]


def test_blank_lines_are_counted_or_kept(caplog):
    caplog.set_level("INFO", "dataprep")
    assert read("a\n\nb\n", format="text") == ["a", "b"]
    assert "skipped 1 blank" in caplog.text
    assert read("a\n\nb\n", format="text", keep_empty=True) == ["a", "", "b"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_a_lone_carriage_return_is_text_unless_it_ends_every_line(end):
    assert read(f"a\rb\rc\rd{end}e{end}".encode(), format="text") == ["a\rb\rc\rd", "e"]
    assert read(f"a\rb{end}".encode(), format="text") == ["a", "b"]


def test_another_encoding_is_an_option():
    data = "title\nnaïve\n".encode("cp1252")
    with pytest.raises(DataprepError, match=r"a\.text, line 2.*`encoding`"):
        read(data, format="text")
    assert read(data, format="text", encoding="cp1252", skip_rows=1) == ["naïve"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("megabytes, message", [(100, "out.hdf5"), (120, "limit of 102 MB")])
def test_under_a_cap_on_memory_a_long_row_is_stored_or_refused(megabytes, message):
    write("a.csv", "n,t\n1,a\n2," + "word " * (megabytes * 200_000) + "x\n")
    write("r.yaml", "sources: {t: {from: a.csv, select: t}}")
    command = f"ulimit -v {2 << 20}; {shlex.join(DATAPREP)} to-h5 r.yaml -o out.hdf5 --jobs 2 2>&1"
    assert message in subprocess.run(command, shell=True, capture_output=True, text=True).stdout

"""Extraction onto a file system that takes several spellings for one name."""

import os
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest

import dataprep
from dataprep import DataprepError
from dataprep.archives import destination
from tests.support.downloads import cache_is_empty, contents, no_hash_is_fine, tar_of, zip_of
from tests.support.recipes import build

pytestmark = no_hash_is_fine
COMPOSED, DECOMPOSED = "th\u00e9", "the\u0301"


def as_macos_finds(path):
    """The path under the spellings that its parts were first made with."""

    def folded(name):
        return unicodedata.normalize("NFD", name).casefold()

    found = Path(path.anchor)
    for part in path.parts[1:]:
        names = os.listdir(found) if found.is_dir() and not (found / part).exists() else []
        found /= next((name for name in names if folded(name) == folded(part)), part)
    return found


@pytest.fixture
def folding(monkeypatch):
    def finding(function):
        return lambda path, *rest: function(as_macos_finds(path), *rest)

    samefile = finding(lambda one, other: one.samefile(as_macos_finds(other)))
    path = SimpleNamespace(isdir=finding(os.path.isdir), samefile=samefile)
    system = SimpleNamespace(mkdir=finding(os.mkdir), listdir=finding(os.listdir), path=path)
    monkeypatch.setattr(destination, "os", system)
    monkeypatch.setattr(destination, "open", finding(open), raising=False)
    monkeypatch.setattr("dataprep.archives.extraction._stamp", lambda path: [])


def extracted(archive):
    Path("it").write_bytes(archive)
    return contents(dataprep.fetch("it", extract=True))


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        ("d/a.png", "d/A.png", "'d/a.png' and 'd/A.png'"),
        (COMPOSED, DECOMPOSED, f"'{COMPOSED}' and '{DECOMPOSED}'"),
        ("Cat/1.png", "cat/2.png", "'Cat' and 'cat'"),
    ],
)
def test_names_that_would_become_one_are_refused(folding, pack, first, second, named):
    with pytest.raises(DataprepError, match=f"{named} differ only in letter case or Unicode form"):
        extracted(pack({first: b"1", second: b"2"}))
    assert cache_is_empty()


def test_two_unicode_forms_of_a_folder_are_one_folder(folding):
    found = extracted(tar_of({f"{COMPOSED}/a": b"1", f"{DECOMPOSED}/b": b"2"}))
    assert found == {f"{COMPOSED}/a": b"1", f"{COMPOSED}/b": b"2"}


def test_the_last_member_of_the_very_same_name_counts(folding):
    versions = [{"a": b"1"}, {"a": b"2", "b": b"3"}, {"b": b"4"}]
    assert extracted(b"".join(map(tar_of, versions))) == {"a": b"2", "b": b"4"}


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="needs names that are told apart")
def test_a_file_system_that_tells_names_apart_gets_them_all():
    files = {"a": b"1", "A": b"2", COMPOSED: b"3", DECOMPOSED: b"4"}
    assert extracted(tar_of(files)) == files


@pytest.mark.parametrize("names", [("a", "a/b"), ("a/b", "a"), ("a", "a/b/c")])
def test_one_name_cannot_be_a_file_and_a_folder(names):
    with pytest.raises(DataprepError, match="both a file and a folder"):
        extracted(tar_of(dict.fromkeys(names, b"1")))


def test_an_archive_whose_names_would_become_one_is_read_in_place(folding):
    with pytest.raises(DataprepError, match="read the archive in place"):
        extracted(zip_of({"a.csv": b"n\n1\n", "A.csv": b"n\n2\n"}))
    found = build("sources: {n: {from: 'it/**', select: n}}")
    assert sorted(found["all"]["n"].tolist()) == [1, 2]

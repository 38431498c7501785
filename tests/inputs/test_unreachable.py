"""Data that is not really there, and patterns that would never finish."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataprep.patterns import glob, matches
from tests.support.commands import error_of
from tests.support.media import write
from tests.support.recipes import build, picture, refusal

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d' * 32}\nsize 12345\n"


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.png", "a.parquet", "a.csv.gz", "a.zip", "a"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_git_lfs_pointer_is_refused_whatever_its_suffix(name, end):
    write(f"data/{name}", POINTER.replace("\n", end).encode())
    shutil.make_archive("repo", "zip", "data")
    inside = "/*.csv" if name == "a.zip" else ""
    for folder in ("data", "repo.zip"):
        words = f"{folder}/{name} is a Git LFS pointer"
        assert words in refusal(f"sources: {{x: {folder}/{name}{inside}}}\non_error: skip")
        assert words in error_of(f"init {folder}")
    assert "Git LFS" in error_of(f"init data/{name}")


def test_text_about_git_lfs_is_text():
    Path("a.txt").write_text(f"A pointer:\n{POINTER}")
    assert len(build("sources: {x: a.txt}")["all"]["x"]) == 4


@pytest.mark.parametrize("pattern", ["p/*/im/*.png", "p/**/*.png"])
@pytest.mark.parametrize("target", ["/unmounted/dog", "dog"])
def test_a_broken_link_that_may_be_a_folder_is_refused(pattern, target):
    picture("p/cat/im/1.png", 0)
    os.symlink(target, "p/dog")
    text = f"sources: {{x: '{pattern}'}}"
    assert "may have files in p/dog, but it is a link" in refusal(text)
    os.unlink("p/dog")
    assert len(build(text)["all"]["x"]) == 1


def test_a_broken_link_in_place_of_a_named_folder_is_named():
    picture("p/cat/im/1.png", 0)
    os.mkdir("p/dog")
    os.symlink("/unmounted", "p/dog/im")
    assert "p/dog/im is a pipe, a device or a broken link" in refusal("sources: {x: p/*/im/*}")


@pytest.mark.parametrize("pattern", ["p/*/im/*.png", "p/**/*.png", "p/*/im/1.png"])
def test_a_forbidden_folder_is_refused(pattern):
    picture("p/cat/im/1.png", 0)
    picture("p/dog/im/1.png", 0)
    os.chmod("p/dog", 0)
    os.chmod(".", 0o755)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Nothing is forbidden to root.
    try:
        with pytest.raises(ValueError, match=r"cannot reach p/dog.*permission denied"):
            glob(pattern, ".")
    finally:
        os.seteuid(user)
        os.chmod("p/dog", 0o755)


def test_links_that_multiply_are_refused():
    for level in range(30):
        os.makedirs(f"d/{level}")
        for name in "ab":
            os.symlink(f"../{level + 1}", f"d/{level}/{name}")
    assert "more than 1,000 ways" in refusal("sources: {x: d/0/**/*.png}")


def test_many_double_stars_cost_no_more_than_one():
    name, pattern = "a/" * 40 + "1.png", "**/a/" * 20 + "*.png"
    picture(name, 0)
    assert [match.name for match in glob(pattern, ".")] == [name]
    assert matches(name, pattern)
    assert not matches(name, pattern + "x")


@given(st.lists(st.sampled_from(["**", "*", "a", "b", "[ab]"]), max_size=5))
def test_a_pattern_matches_what_pathlib_finds(parts):
    names = ["x.c", "a/x.c", "a/a/x.c", "a/b/x.c", "b/a/b/x.c", "c/a/x.c"]
    for name in names:
        write(name, b"")
    pattern = "/".join([*parts, "*.c"])
    expected = sorted({path.as_posix() for path in Path().glob(pattern)})
    assert sorted(match.name for match in glob(pattern, ".")) == expected
    assert sorted(name for name in names if matches(name, pattern)) == expected


@pytest.mark.parametrize(
    "source",
    [
        "select: {pattern: '(a+)+b'}, from: '*.png'",
        "from: t.csv, select: y, join: {column: k, pattern: '(a+)+b'}",
    ],
)
def test_a_regular_expression_that_backtracks_without_end_is_refused(source, monkeypatch):
    monkeypatch.setattr("dataprep.formats.name_pattern._MOST_SECONDS", 0.1)
    picture("a" * 60 + ".png", 0)
    Path("t.csv").write_text("k,y\na,1\n")
    assert "'(a+)+b' takes too long on aaa" in refusal(f"sources: {{x: '*.png', y: {{{source}}}}}")
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)

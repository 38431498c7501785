"""Text files that pair up line by line."""

import gzip
from pathlib import Path

import pytest

from tests.support.commands import run
from tests.support.recipes import build, contents, recipe, refusal

BOTH = "sources: {en: en.txt, de: de.txt}\n"


def write(en, de):
    Path("en.txt").write_bytes(en.encode())
    Path("de.txt").write_bytes(de.encode())


def pairs(found, split="all"):
    return list(zip(found[split]["en"], found[split]["de"], strict=True))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("flags", ["", "--shard-rows 2"])
def test_a_line_that_is_blank_in_one_file_is_left_out_of_both(end, flags):
    write("one\n\nthree\nfour\nfive\n\n", end.join(["eins", "zwei", "drei", " ", "fünf"]))
    assert "line 2 of en.txt" in run(f"to-h5 {recipe(BOTH)} -o out.hdf5 {flags}").stderr
    assert pairs(contents("out.hdf5")) == [("one", "eins"), ("three", "drei"), ("five", "fünf")]


@pytest.mark.parametrize("stray", ["\r", "\x0b", "\x0c", "\x1c", "\x85", "\u2028"])
@pytest.mark.parametrize("format", ["text", "{name: text, keep_empty: true}"])
def test_a_stray_control_character_does_not_end_a_line(stray, format):
    write(f"a{stray}a\nb\nc\n", f"A\r\nB\r\nC{stray}C\r\n")
    found = build(f"{BOTH}format: {format}")
    assert pairs(found) == [(f"a{stray}a", "A"), ("b", "B"), ("c", f"C{stray}C")]


def test_mixed_line_ends_are_line_ends_if_only_then_the_files_agree():
    write("a\rb\nc\n", "A\nB\nC\n")
    assert pairs(build(BOTH)) == [("a", "A"), ("b", "B"), ("c", "C")]


def test_blank_lines_can_be_kept():
    write("a\n\nc\n", "A\nB\n\n")
    found = build(BOTH + "format: {name: text, keep_empty: true}")
    assert pairs(found) == [("a", "A"), ("", "B"), ("c", "")]


def test_a_double_spaced_file_pairs_and_its_blank_lines_are_counted():
    write("a\n\nb\n\nc\n", "A\nB\nC\n")
    assert "skipped 2 blank lines" in run(f"to-h5 {recipe(BOTH)} -o out.hdf5").stderr
    assert pairs(contents("out.hdf5")) == [("a", "A"), ("b", "B"), ("c", "C")]


def test_files_of_different_lengths_are_refused():
    write("a\nb\nc\n", "A\nB\n")
    assert "en has 3 rows, de has 2 rows" in refusal(BOTH)


def test_each_pair_of_files_in_each_split_is_aligned_below_its_title():
    texts = {"1.en": "a\n\nc", "1.de": "A\nB\nC", "2.en": "d\re\nf", "2.de": "D\n\n"}
    for name, text in (texts | {"t.en": "\ny", "t.de": "X\nY"}).items():
        Path(f"{name}.gz").write_bytes(gzip.compress(f"title\n{text}".encode()))
    found = build("""
        format: {name: text, skip_rows: 1}
        sources:
          en: {from: {train: "[12].en.gz", test: t.en.gz}}
          de: {from: {train: "[12].de.gz", test: t.de.gz}}
    """)
    assert pairs(found, "train") == [("a", "A"), ("c", "C"), ("d\re", "D")]
    assert pairs(found, "test") == [("y", "Y")]


def test_a_wrong_encoding_is_explained():
    write("ab\nb\n\n", "AB\nB\n\n")
    assert "not utf-16 text" in refusal(BOTH + "format: {name: text, encoding: utf-16}")

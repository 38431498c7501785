"""Drafts for text: tagged sentences, parallel files, and tables that are named like text."""

import json

import pytest

from tests.support.drafts import drafted, refusal
from tests.support.media import write
from tests.support.recipes import attribute


def lines(*texts):
    return "".join(f"{text}\n" for text in texts)


@pytest.mark.parametrize("name", ["{}.tsv", "{}.txt", "corpus.{}"])
def test_tagged_sentences_are_known_by_their_blank_lines(name):
    files = {
        name.format(split): f"{split}\tO\nAda\tPER\n\nthen\tO\nno\tO\nmore\tO\n\n" * 2
        for split in ("train", "devel", "test")
    }
    valid = drafted(files)[1]["valid"]
    assert [json.loads(row[0]) for row in valid["features"][:2]] == [
        ["devel", "Ada"],
        ["then", "no", "more"],
    ]
    assert [row.tolist() for row in valid["targets"][:2]] == [[0, 1], [0, 0, 0]]


def test_several_columns_of_tags_are_a_choice():
    write("data/a.conll", "Ada NNP PER\nran VBD O\n\n")
    assert "Options: tags, 1" in refusal()
    drafted(place="data --pick label=1")
    assert attribute("targets", "classes") == ["NNP", "VBD"]


def test_translations_are_paired_and_each_test_set_is_a_split():
    files = {
        f"{split}.{language}": lines(*(f"{language} {split} {n}" for n in "abc"))
        for split in ("train", "test_2016", "test_2017")
        for language in ("de", "en")
    }
    found = drafted(files)[1]
    assert list(found) == ["train", "test_2016", "test_2017"]
    assert [found["test_2017"][language][2] for language in ("de", "en")] == [
        "de test_2017 c",
        "en test_2017 c",
    ]


def test_texts_and_labels_without_suffixes_in_split_folders():
    files = {f"{s}/label": "no\nyes\n" * 3 for s in ("train", "test")}
    files |= {f"{s}/seq.in": lines(*(f"{s} {n}" for n in "abcdef")) for s in ("train", "test")}
    test = drafted(files)[1]["test"]
    assert (test["features"][1], test["targets"].tolist()) == ("test b", [0, 1] * 3)


def test_a_table_named_like_text_keeps_its_columns():
    files = {
        f"data{split}.txt": lines(
            "size,label", *(f"{first + n}.5,{'ab'[n % 2]}" for n in range(14))
        )
        for split, first in [("training", 0), ("test", 20)]
    }
    test = drafted(files)[1]["test"]
    assert test["features"][:2].tolist() == [[20.5], [21.5]]
    assert test["targets"].tolist() == [0, 1] * 7


def test_a_label_at_the_start_of_each_line_is_not_passed_over():
    write("data/a.txt", lines(*(f"__label__{n % 2} {'so ' * n}good" for n in range(20))))
    assert "__label__0, __label__1. Are those their labels?" in refusal()


def test_a_first_row_of_text_is_a_header_if_another_file_repeats_it():
    files = {f"{s}.tsv": lines("word\tsound", f"{s}\tt", f"{s}s\tts") for s in ("train", "test")}
    assert list(drafted(files, "data --pick label=none")[1]["test"]["word"]) == ["test", "tests"]


def test_a_header_is_found_although_a_class_has_its_columns_name():
    rows = ["post\tspam", "hello\tham", "buy\tspam", "hi\tham", "win\tspam"]
    found = drafted({"train.tsv": lines(*rows, "more\tham"), "dev.tsv": lines(*rows)})[1]
    assert found["valid"]["targets"].tolist() == [0, 1, 0, 1]


def test_a_first_row_of_text_that_no_file_repeats_is_a_choice():
    for split in ("train", "test"):
        write(f"data/{split}.tsv", lines(*(f"{split}{n}\t{n}{split}" for n in "abcd")))
    assert "Is the first row a header?" in refusal()
    found = drafted(place="data --pick header=false")[1]
    assert list(found["test"]["column_0"]) == ["testa", "testb", "testc", "testd"]


def test_an_encoding_is_a_choice():
    write("data/a.csv", "size,label\n1.5,да\n2.5,нет\n".encode("cp1251"))
    assert "not UTF-8" in refusal()
    drafted(place="data --pick encoding=cp1251")
    assert attribute("targets", "classes") == ["да", "нет"]


def test_the_votes_beside_a_labelled_text_are_no_features():
    rows = (f"{n % 3},this is the text with number {n},{int(n % 3 > 0)}" for n in range(9))
    found = drafted({"a.csv": lines("votes,post,class", *rows)})[1]["all"]
    assert found["features"][4] == "this is the text with number 4"
    assert found["details"].ravel().tolist() == [0, 1, 2] * 3

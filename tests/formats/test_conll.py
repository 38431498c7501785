import gzip
from pathlib import Path

import pytest

import dataprep
from tests.support.recipes import build, refusal

TWO = "from: t.conll\nsources: {words: {select: words}, tags: {select: -1}}\n"
EXPECTED = {"words": [["#", "#go", "1-2"], ["a\xa0b"]], "tags": [["O", "B-x", "O"], ["O"]]}


def rows(text):
    build(text)
    stored = dataprep.load("out.hdf5", "all")[:]
    return {name: [row.tolist() for row in each] for name, each in stored.items()}


@pytest.mark.parametrize(
    "text",
    [
        "#\tO\n#go\tB-x\n1-2\tO\n\t\na\xa0b\tO",
        "\ufeff\n#\tO\r\n#go\tB-x\r\n1-2\tO\r\n\r\n\r\n# a remark\r\na\xa0b\tO\r\n\r\n",
        "-DOCSTART- -X- O\n\n# # O\n#go  N B-x\n1-2 N O \n\n# id = 2\na\xa0b N O\n",
        "# id 1\tdomain=de\n# _ _ O\n#go _ _ B-x\n1-2 _ _ O\n\n# id 2\na\xa0b _ _ O\n",
        "# id 1\tdomain=de\n#\tO\n#go\tB-x\n1-2\tO\n\na\xa0b\tO\n",
    ],
    ids=["tabs", "windows", "spaces", "multiconer", "tab in a comment"],
)
def test_a_sentence_is_an_example(text):
    Path("t.conll").write_bytes(text.encode())
    assert rows(TWO) == EXPECTED


def test_conllu_has_named_columns_and_only_its_words_count():
    words = [("1-2", "du", "_"), ("1", "de", "ADP"), ("2", "le la", "DET"), ("2.1", "x", "X")]
    lines = ["\t".join([id, form, "_", tag, *"______"]) for id, form, tag in words]
    Path("t.conllu.gz").write_bytes(gzip.compress("\n".join(["# text = du", *lines]).encode()))
    text = "from: t.conllu.gz\nsources: {x: {select: form}, y: {select: upos, classes: auto}}"
    assert rows(text) == {"x": [["de", "le la"]], "y": [[0, 1]]}


def test_a_line_that_lacks_a_column_makes_its_sentence_bad():
    Path("t.conll").write_text("a\tO\n\nb\tO\nc\n\nd\tO\n")
    assert "t.conll, line 4: it has 1 columns, but the other lines have 2" in refusal(TWO)
    assert rows(TWO + "on_error: skip")["words"] == [["a"], ["d"]]


def test_a_sentence_knows_its_folder():
    for language, word in {"en": "Hi", "fr": "Salut"}.items():
        Path(language).mkdir()
        Path(language, "a.conll").write_text(f"{word} O\n")
    found = build("{from: '*/a.conll', sources: {words: {select: words}, lang: {select: folder}}}")
    assert found["all"]["lang"].tolist() == ["en", "fr"]


def test_a_comment_with_tabs_above_numbered_words():
    Path("t.conll").write_text("#\thttp://a\t[2009]\t\n1\tIn\tO\tO\n2\t#\tO\tO\n")
    assert rows("sources: {words: {from: t.conll, select: 1}}") == {"words": [["In", "#"]]}

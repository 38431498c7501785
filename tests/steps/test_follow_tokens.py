import numpy as np
import pytest

import dataprep
from tests.support.commands import run
from tests.support.recipes import build, contents, lists, recipe, refusal
from tests.support.tokenizers import (
    chat,
    chat_tokenizer,
    decoded,
    encoded,
    tiny_tokenizer,
    write_rows,
)

PAIRS = [
    {"q": "the cat", "a": "sat"},
    {"q": "a much longer question", "a": "no"},
    {"q": "b", "a": "d"},
]
SENTENCES = [
    {"words": ["the", "cat", "dog"], "tags": ["O", "B", "I"], "numbers": [0, 1, 2]},
    {"words": ["ran"], "tags": ["O"], "numbers": [0]},
]


@pytest.fixture(autouse=True)
def inputs(isolated):
    chat_tokenizer()
    write_rows(PAIRS)


def tuning(template="{q}: {a}<|end|>", options="", later="", labels="{tokens: a}", more=""):
    return f"""
    from: t.jsonl
    sources:
      labels: {{follows: ids, select: {labels}}}
      ids:
        select: [q, a]
        steps: [{{tokenise: {{file: tokenizer.json, template: "{template}", {options}}}}}, {later}]
      positions: {{follows: ids, select: {{origin: token}}}}
    {more}
    """


def tagging(tags="select: tags, classes: auto", options="", later=""):
    write_rows(SENTENCES)
    return f"""
    from: t.jsonl
    sources:
      ids: {{select: words, steps: [{{tokenise: {{file: tokenizer.json, {options}}}}}, {later}]}}
      labels: {{follows: ids, {tags}}}
    """


def built(text, flags=""):
    return lists(build(text, f"--force {flags}"))["all"]


def test_a_token_that_lies_across_the_start_of_a_column_belongs_to_it():
    rows = built(tuning())
    assert rows["ids"] == encoded(f"{row['q']}: {row['a']}<|end|>" for row in PAIRS)
    assert [*map(decoded, rows["labels"])] == [[" sat<|end|>"], ["no<|end|>"], ["d<|end|>"]]
    assert rows["positions"] == [list(range(len(ids))) for ids in rows["ids"]]


def test_line_breaks_that_merge_only_at_the_end_of_a_text_are_not_learnt():
    rows = built(tuning(r"{q}\n\n{a}"))
    assert [*map(decoded, rows["labels"])] == [[row["a"]] for row in PAIRS]


def test_the_token_that_the_tokenizer_adds_ends_the_last_column():
    tiny_tokenizer()
    rows = built(tuning("{q} : {a}"))
    assert (rows["ids"][0], rows["labels"][0]) == ([1, 3, 4, 13, 6, 2], [*[-100] * 4, 6, 2])
    assert built(tuning("{q} : {a}", labels="{tokens: q}"))["labels"][0][:4] == [-100, 3, 4, -100]


def test_a_template_for_each_message_marks_roles():
    write_rows([{"m": chat("the", "cat", "a", "b")}])
    text = tuning(r"{role}:{content}\n", labels="{tokens: assistant}").replace("[q, a]", "m")
    assert decoded(built(text)["labels"][0]) == ["cat\n", "b\n"]
    assert "Did you mean 'assistant'" in refusal_of(text.replace("assistant", "asistant"))


def refusal_of(text):
    with pytest.raises(dataprep.DataprepError) as caught:
        dataprep.to_h5(recipe(text), "other.hdf5")
    return str(caught.value)


@pytest.mark.parametrize("flags", ["", "--shard-rows 1"])
def test_an_example_that_is_cut_before_its_answer_is_dropped_but_still_served(flags):
    said = run(f"to-h5 {recipe(tuning(options='truncate: 8'))} -o out.hdf5 {flags}").stderr
    assert "dropped 1 of the 3 examples" in said
    labels = contents("out.hdf5")["all"]["labels"]
    assert [*map(decoded, labels)] == [[" sat<|end|>"], ["d<|end|>"]]
    assert dataprep.load("out.hdf5", "all").origins(1) == [("t.jsonl", 2)]
    assert len(dataprep.preprocessor("out.hdf5")(PAIRS)["labels"]) == 3


@pytest.mark.parametrize("whole", ["false", "true"])
def test_followers_are_packed_with_their_leader(whole):
    pack = f"{{pack: {{size: 30, separator: '<|end|>', whole: {whole}}}}}"
    rows = built(tuning("{q}: {a}", later=pack))
    ids, labels, positions = (np.concatenate(rows[name]) for name in ("ids", "labels", "positions"))
    assert ((labels == ids) | (labels == -100)).all()
    starts = np.flatnonzero(positions == 0)
    examples = [decoded(each)[0] for each in np.split(ids, starts[1:]) if len(each) > 1]
    assert examples[0] == "the cat: sat<|end|>" and decoded(labels)[0] == " sat<|end|>"
    if whole == "true":
        assert sorted(examples) == sorted(f"{row['q']}: {row['a']}<|end|>" for row in PAIRS)
        assert sorted(decoded(labels)) == [" sat<|end|>", "d<|end|>", "no<|end|>"]


def test_followers_are_padded_with_their_leader():
    rows = built(tuning(later="{pad: {size: 30, value: 1}}"))
    assert [rows[name][0][-1] for name in ("ids", "labels", "positions")] == [1, -100, 0]


@pytest.mark.parametrize(
    "step",
    [{"pad": {"size": 30, "value": 1}}, {"random_crop": {"size": 30, "pad_if_needed": True}}],
)
def test_labels_are_padded_with_the_ignored_label_at_load_time_too(step):
    stored = built(tuning())["labels"]
    (batch,) = dataprep.load("out.hdf5").batches(9, steps={"ids": [step]})
    for served, labels in zip(batch["labels"].tolist(), stored, strict=True):
        assert served.count(-100) == 30 - len(labels) + labels.count(-100)


def test_followers_read_their_leaders_files_in_each_split():
    text = """
    sources:
      ids:
        from: {train: t.jsonl, test: u.jsonl}
        select: a
        steps: {tokenise: tokenizer.json}
      labels: {follows: ids, select: {tokens: a}}
    """
    write_rows([{"a": "the"}], "u.jsonl")
    splits = lists(build(text))
    assert all(rows["ids"] == rows["labels"] for rows in splits.values()) and len(splits) == 2


def test_each_tag_is_on_the_first_token_of_its_word():
    rows, skip = built(tagging()), -100
    assert rows["ids"] == encoded(["the cat dog", "ran"])
    assert rows["labels"] == [[2, 0, 1, skip, skip, skip], [2, skip, skip]]
    assert dataprep.load("out.hdf5", "all").classes["labels"] == ("B", "I", "O")
    served = dataprep.preprocessor("out.hdf5")(SENTENCES)
    assert [row.tolist() for row in served["labels"]] == rows["labels"]
    assert [*dataprep.preprocessor("out.hdf5")({"words": [["cat"]]})] == ["ids"]


@pytest.mark.parametrize(
    "tags",
    [
        "select: numbers",
        "select: numbers, classes: [O, B, I]",
        "select: tags, classes: [O, B, I]",
        "select: tags, steps: {map: {O: 0, B: 1, I: 2}}",
    ],
)
def test_tags_go_through_truncation_and_packing(tags):
    tiny_tokenizer()
    rows = built(tagging(tags, "truncate: 4", "{pack: {size: 9, whole: true}}"))
    assert rows["ids"] == [[1, 3, 4, 2, 1, 7, 2, 0, 0]]
    assert rows["labels"] == [[-100, 0, 1, -100, -100, 0, -100, -100, -100]]


def test_a_sentence_with_too_few_tags_is_a_bad_example():
    text = tagging()
    write_rows([*SENTENCES, {"words": ["a", "b"], "tags": ["X"]}])
    assert "row 2: it has 2 words, but 'labels' has 1 tags" in refusal(text)
    assert len(built(text + "on_error: skip")["ids"]) == 2
    assert "X" not in dataprep.load("out.hdf5", "all").classes["labels"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (tuning(labels="{tokens: b}"), "`tokens: b` names none of its columns"),
        (tuning("{q}{b}"), "{b} is no selected column"),
        (tuning(labels="q"), "needs a list of words"),
        (tuning(later="{crop: 2}"), "Cut with the `truncate`"),
        (tuning(later="{reshape: [-1, 1]}"), "cannot follow its reshape"),
        (tuning(options="truncate: 1"), "Raise `truncate`"),
        (tuning().replace("follows: ids, ", ""), "it needs `follows`"),
    ],
    ids=range(7),
)
def test_mistakes_are_named(text, words):
    assert words in refusal(text)

import dataprep
from tests.support.commands import run
from tests.support.recipes import build, contents, lists, recipe, refusal
from tests.support.tokenizers import encoded, tiny_tokenizer, write_rows

TEXTS = ["the cat", "a dog sat on a mat", "ran"]
RECIPE = "from: t.jsonl\nsources: {ids: {select: text, steps: {tokenise: tokenizer.json}}}\n"


def test_it_sees_sources_after_their_steps_and_serving_does_not_filter():
    tiny_tokenizer()
    write_rows({"text": text} for text in TEXTS)
    assert "'text' is no source" in refusal(RECIPE + "steps: [{where: len(text) < 5}]")
    said = run(f"to-h5 {recipe(RECIPE + 'steps: [{where: len(ids) <= 4}]')} -o out.hdf5").stderr
    assert "where dropped 1 of the 3 rows" in said
    assert lists(contents("out.hdf5"), "ids")["all"] == encoded(TEXTS[::2])
    served = dataprep.preprocessor("out.hdf5")({"text": TEXTS})["ids"]
    assert [row.tolist() for row in served] == encoded(TEXTS)


def test_it_is_no_step_of_a_source():
    text = "from: t.jsonl\nsources: {x: {steps: {where: x > 1}}}"
    assert "where goes in the recipe's own `steps`" in refusal(text)


def test_counts_are_for_the_key_of_that_name():
    write_rows({"x": x} for x in (1, 1, 2))
    text = "from: t.jsonl\nsources: {x: {select: x}}\n"
    assert "the recipe's `where` key" in refusal(text + "steps: {where: count(x) > 1}")
    assert lists(build(text + "where: count(x) > 1"), "x") == {"all": [1, 1]}

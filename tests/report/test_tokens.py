from pathlib import Path

from tests.support.commands import run
from tests.support.recipes import build
from tests.support.tokenizers import chat, chat_tokenizer, tiny_tokenizer, write_rows


def tokenising(select, options, labels):
    return f"""
    from: t.jsonl
    sources:
      ids: {{select: {select}, steps: {{tokenise: {{file: tokenizer.json, {options}}}}}}}
      labels: {{follows: ids, {labels}}}
    """


def test_head_and_the_page_show_a_chat_with_its_answer_marked():
    chat_tokenizer()
    write_rows([{"m": chat("a", "<b>")}, {"m": chat("x" * 900, "y")}])
    build(tokenising("m", "template: model", "select: {tokens: assistant}"))
    *_, first, second = run("head out.hdf5").stdout.splitlines()
    assert first == r"ids[0]: <|start|>user\na<|end|>\n<|start|>assistant\n[[<b><|end|>]]\n"
    assert "x ... x" in second and "[[y<|end|>]]" in second and len(second) < 250
    assert "ids[1]: " in run("head out.hdf5 --rows 1,").stdout
    run("inspect out.hdf5 --html page.html")
    assert "<mark>&lt;b&gt;&lt;|end|&gt;</mark>" in Path("page.html").read_text()


def test_tags_are_shown_beside_their_words():
    tiny_tokenizer()
    write_rows([{"words": ["the", "cat"], "tags": ["O", "B"]}])
    build(tokenising("words", "", "select: tags, classes: auto"))
    assert "ids[0]: [CLS] [[the:O]] [[cat:B]] [SEP]" in run("head out.hdf5").stdout


def test_ids_that_a_step_has_changed_are_not_shown_as_text():
    tiny_tokenizer()
    write_rows([{"text": "the cat"}])
    steps = "[{tokenise: tokenizer.json}, {clip: [0, 3]}]"
    build(f"from: t.jsonl\nsources: {{ids: {{select: text, steps: {steps}}}}}")
    assert "ids[0]" not in run("head out.hdf5").stdout

import json
import re
import shutil
from pathlib import Path
from random import Random

import pandas as pd
import pytest

from tests.support.commands import run
from tests.support.recipes import build, contents, lists, recipe, record, refusal
from tests.support.tokenizers import chat, chat_tokenizer, write_rows

PLAIN = "from: t.jsonl\nsources: {text: {select: text}}\n"


def runs_in(text, length):
    words = re.findall(r"[^\W_]+", text.casefold())
    return {tuple(words[at : at + length]) for at in range(len(words) - length + 1)}


@pytest.mark.parametrize("length", [1, 3, 5])
def test_the_rows_that_go_are_those_that_a_plain_loop_finds(length):
    random = Random(0)

    def text(most):
        words = [f"wörd{random.randrange(400 if length == 1 else 5)}" for _ in range(most)]
        return "".join(
            random.choice([word, word.upper()]) + random.choice([" ", ", ", "\n", "-"])
            for word in words[: random.randrange(most)]
        )

    bench, texts = [text(12) for _ in range(8)], [f"{text(30)}{n}" for n in range(200)]
    write_rows({"text": each} for each in texts)
    write_rows(({"question": each} for each in bench), "bench.jsonl")
    banned = set().union(*(runs_in(each, length) for each in bench))
    expected = [each for each in texts if not runs_in(each, length) & banned]
    kept = build(PLAIN + f"dedupe: {{by: text, against: bench.jsonl, words: {length}}}")
    assert lists(kept, "text")["all"] == expected and 0 < len(expected) < len(texts)


@pytest.mark.parametrize("quote", ['"', "\u201c"])
def test_plain_ascii_matches_the_same_words_among_other_characters(quote):
    write_rows([{"text": f"so {quote}A b, c{quote}"}, {"text": "a bc"}, {"text": "ab c d"}])
    write_rows([{"question": "a b c"}, {"question": ""}], "bench.jsonl")
    kept = build(PLAIN + "dedupe: {by: text, against: bench.jsonl, words: 3}")
    assert lists(kept, "text")["all"] == ["a bc", "ab c d"]


def test_a_published_split_stays_whole_and_the_files_are_inputs():
    write_rows([{"text": "so a b c d"}, {"text": "a b"}, {"text": "c d"}])
    write_rows([{"text": "a b c", "other": "so a"}, {"text": "x"}], "test.jsonl")
    shutil.copy("test.jsonl", "bench.jsonl")
    against = f"{{from: {Path('bench.jsonl').absolute()}, select: text}}"
    text = PLAIN.replace("t.jsonl", "{train: t.jsonl, test: test.jsonl}")
    command = f"to-h5 {recipe(text + f'dedupe: {{by: text, against: {against}, words: 3}}')}"
    said = run(f"{command} -o out.hdf5").stderr
    assert "dropped 1 of the 3 rows of 'train'" in said and "1 of the 2 rows of `against`" in said
    assert lists(contents("out.hdf5"), "text") == {"train": ["a b", "c d"], "test": ["a b c", "x"]}
    assert str(Path.cwd()) not in json.dumps(record())
    (dropped,) = json.loads(run("inspect out.hdf5 --json").stdout)["dedupe"]["dropped"]
    assert (dropped["row"], dropped["copy_of"]) == ("t.jsonl, row 0", "bench.jsonl, row 0")


def test_chats_are_compared_by_their_text_and_a_new_benchmark_builds_again():
    chat_tokenizer()
    write_rows([{"messages": chat("say\ncafé au lait", "no")}, {"messages": chat("b", "c")}])
    steps = "{tokenise: {file: tokenizer.json, template: model}}"
    text = f"from: t.jsonl\nsources: {{ids: {{select: messages, steps: {steps}}}}}\n"
    for bench, rows in ("Café au lait!", 1), ("none of these", 2):
        Path("bench.txt").write_text(bench)
        assert (
            len(build(text + "dedupe: {by: ids, against: bench.txt, words: 3}")["all"]["ids"])
            == rows
        )


@pytest.mark.parametrize(
    ("dedupe", "words"),
    [
        ("{by: text, words: 3}", "`words` is for `against`"),
        ("{by: text, against: t.jsonl}", "Give a lower `words`"),
        ("{by: text, against: t.jsonl, words: 2}", "1 of the 1 rows share 2 words"),
        ("{by: text, against: {select: text}}", "it needs `from`"),
    ],
)
def test_mistakes_are_named(dedupe, words):
    write_rows([{"text": "a b"}])
    assert words in refusal(f"{PLAIN}dedupe: {dedupe}")


@pytest.mark.parametrize("name", ["bench.jsonl", "bench.parquet"])
@pytest.mark.parametrize("choices", [["d e f", "g"], {"text": ["d e f", "g"], "label": ["A", "B"]}])
def test_a_benchmark_may_hold_lists_of_choices(name, choices):
    write_rows([{"text": "so a b c"}, {"text": "d e f too"}, {"text": "a b d e"}])
    item = {"question": "a b c", "choices": choices, "answer": 1}
    write_rows([item], "bench.jsonl")
    pd.DataFrame([item]).to_parquet("bench.parquet")
    kept = build(PLAIN + f"dedupe: {{by: text, against: {name}, words: 3}}")
    assert lists(kept, "text")["all"] == ["a b d e"]

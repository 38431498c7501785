import json
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dataprep
from dataprep.steps.chat import sandbox
from tests.support.commands import error_of, run
from tests.support.recipes import build, lists, recipe, refusal
from tests.support.tokenizers import (
    CHATML,
    chat,
    chat_tokenizer,
    decoded,
    encoded,
    tiny_tokenizer,
    write_rows,
)

CHATS = [chat("the cat", "sat"), chat("a", " b\n", "assistant", "the end"), chat("c", "d")]
WITH_TOOLS = (
    "{% if tools %}{{ tools | tojson }}{% endif %}"
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content | trim }}"
    "{% for call in m.tool_calls %}<call>{{ call.function | tojson }}{% endfor %}"
    "{{ eos_token }}{% endfor %}"
)


@pytest.fixture(autouse=True)
def inputs(isolated):
    chat_tokenizer()
    write_rows({"messages": each} for each in CHATS)


def chatting(select="messages", options="", file="t.jsonl", role="assistant"):
    return f"""
    from: {file}
    sources:
      ids:
        select: {select}
        steps: {{tokenise: {{file: tokenizer.json, template: model, {options}}}}}
      labels: {{follows: ids, select: {{tokens: {role}}}}}
    """


def chatml(messages):
    return "".join(f"<|start|>{m['role']}\n{m['content']}<|end|>\n" for m in messages)


def built(text):
    return lists(build(text, "--force"))["all"]


def test_ids_are_those_of_the_whole_text_and_labels_the_answers_with_their_ends():
    rows = built(chatting())
    assert rows["ids"] == encoded(map(chatml, CHATS))
    answers = [[m["content"] + "<|end|>" for m in each[1::2]] for each in CHATS]
    assert [*map(decoded, rows["labels"])] == answers
    for ids, labels in zip(rows["ids"], rows["labels"], strict=True):
        assert all(label in (id, -100) for id, label in zip(ids, labels, strict=True))
    assert decoded(built(chatting(role="human"))["labels"][1]) == ["a<|end|>", "assistant<|end|>"]


def test_the_dataset_holds_the_template_and_append_refuses_another():
    rows = lists(build(chatting(), "--shard-rows 2"))["all"]
    chat_tokenizer(CHATML + "!")
    write_rows([{"messages": chat("new", "row")}])
    assert "where the dataset had" in error_of("append out.hdf5 r.yaml --split all")
    for path in Path().glob("tokenizer*"):
        path.unlink()
    prepare = pickle.loads(pickle.dumps(dataprep.preprocessor("out.hdf5")))
    served = prepare({"messages": CHATS})
    assert {name: [row.tolist() for row in each] for name, each in served.items()} == rows


def test_a_template_in_its_own_file_comes_first_and_is_noticed_when_it_appears():
    build(chatting())
    Path("chat_template.jinja").write_text("{% for m in messages %}{{ m.content }}|{% endfor %}\n")
    assert decoded(build(chatting())["all"]["ids"][0]) == ["the cat|sat|"]


@pytest.mark.parametrize("file", ["t.jsonl", "t.parquet"])
def test_sharegpt_and_preference_pairs(file):
    def turn(role, text):
        return {"from": role, "value": text}

    rows = [
        {"talk": [turn("human", "a")], "chosen": turn("gpt", "b")},
        {"talk": [turn("system", "s"), turn("human", "c")], "chosen": turn("gpt", "d")},
    ]
    write_rows(rows)
    pq.write_table(pa.Table.from_pylist(rows), "t.parquet")
    stored = built(chatting("[talk, chosen]", file=file))
    expected = [chat("a", "b"), [{"role": "system", "content": "s"}, *chat("c", "d")]]
    assert stored["ids"] == encoded(map(chatml, expected))
    assert [*map(decoded, stored["labels"])] == [["b<|end|>"], ["d<|end|>"]]
    assert dataprep.preprocessor("out.hdf5")(rows)["ids"][1].tolist() == stored["ids"][1]


def test_plain_columns_are_a_question_and_its_answer():
    write_rows([{"q": "a", "more": "b", "out": "[1]"}, {"q": "c", "more": "", "out": "d"}])
    expected = [chat("a\nb", "[1]"), chat("c", "d")]
    assert built(chatting("[q, more, out]"))["ids"] == encoded(map(chatml, expected))


def test_a_prompt_can_end_where_the_answer_starts():
    write_rows([{"messages": chat("a")}])
    said = run(f"to-h5 {recipe(chatting(options='add_generation_prompt: true'))} -o out.hdf5")
    assert "1 of the 1 examples have no tokens of 'assistant'" in said.stderr
    (text,) = decoded(dataprep.load("out.hdf5", "all")[0]["ids"])
    assert text == "<|start|>user\na<|end|>\n<|start|>assistant\n"


def test_tool_calls_are_written_and_learnt_in_either_spelling():
    chat_tokenizer(WITH_TOOLS)
    call, tools = {"name": "f", "arguments": {"x": "<1>"}}, [{"name": "f"}]
    openai = [
        *chat("a"),
        {"role": "assistant", "content": None, "tool_calls": [{"function": call}]},
        {"role": "tool", "content": "2"},
        {"role": "assistant", "content": " b "},
    ]
    roles = ["human", "function_call", "observation", "gpt"]
    texts = ["a", json.dumps(call), "2", " b "]
    sharegpt = [{"from": role, "value": text} for role, text in zip(roles, texts, strict=True)]
    write_rows(
        [
            {"messages": openai, "tools": tools},
            {"messages": sharegpt, "tools": tools},
        ]
    )
    rows = built(chatting("[messages, tools]"))
    called = f"<call>{json.dumps(call)}<|end|>"
    text = (
        f'[{{"name": "f"}}]<|start|>user\na<|end|><|start|>assistant\n{called}'
        "<|start|>tool\n2<|end|><|start|>assistant\nb<|end|>"
    )
    assert rows["ids"] == encoded([text, text])
    assert [*map(decoded, rows["labels"])] == [[called, "b<|end|>"]] * 2


def test_a_template_may_mark_what_is_generated():
    chat_tokenizer(
        "{% for m in messages %}{% if m.role == 'user' %}{{ m.content }}{% else %}"
        "{% generation %}={{ m.content }}<|end|>{% endgeneration %}{% endif %}{% endfor %}"
    )
    assert decoded(built(chatting())["labels"][0]) == ["=sat<|end|>"]


def test_a_template_that_writes_the_date_has_to_be_given_one():
    chat_tokenizer("{{ strftime_now('%d %m') }}" + CHATML)
    assert "`today: 2" in refusal(chatting() + "on_error: skip")
    ids = built(chatting(options="today: 2025-03-04"))["ids"]
    assert decoded(ids[0])[0].startswith("04 03<|start|>")
    assert dataprep.preprocessor("out.hdf5")({"messages": CHATS})["ids"][0].tolist() == ids[0]


def test_a_chat_that_the_template_refuses_is_a_bad_example():
    chat_tokenizer("{{ raise_exception('too long') if messages | length > 2 }}" + CHATML)
    assert "row 1: the chat template cannot write it out: too long" in refusal(chatting())
    assert len(built(chatting() + "on_error: skip")["ids"]) == 2


@pytest.mark.parametrize(
    ("template", "words"),
    [
        (None, "no chat template"),
        ("{% for %}", "not valid Jinja"),
        ("{{ bos_token }}", "uses bos_token"),
        ("{% include 't.jsonl' %}", "may read none"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion"),
        (
            "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
            "sec",
        ),
        ("{{ 9 ** (9 ** 9) }}", "bits"),
        ("{{ 'a' * 10 ** 9 }}", "characters"),
        ("{{ 'a'.ljust(10 ** 9) }}", "characters"),
        ("{{ '%999999999d' % 1 }}", "characters"),
        ("{{ '% 1.999999999f' % 1 }}", "characters"),
        ("{{ '{: >999999999}'.format(1) }}", "characters"),
        ("{{ '{a:{width}}'.format_map({'a': 1, 'width': '999999999'}) }}", "characters"),
        ("{{ '' | indent(10 ** 9, true) }}", "characters"),
        ("{{ (['a'] * 9999) | map('center', 99999) | join }}", "characters"),
        ("{{ range(10 ** 9) | list }}", "Range too big"),
        ("{{ ('a' * 20000) | replace('a', 'a' * 20000) }}", "characters"),
        ("{% for a in range(999) %}{{ 'a' * 99999 }}{% endfor %}", "characters"),
        (
            "{% set n = namespace(s='a') %}{% for a in range(40) %}{% set n.s = n.s ~ n.s %}"
            "{% endfor %}",
            "characters",
        ),
    ],
    ids=range(20),
)
def test_a_faulty_template_stops_the_build_even_if_bad_examples_are_skipped(
    template, words, monkeypatch
):
    monkeypatch.setattr(sandbox, "MOST_SECONDS", 0.3 if words == "sec" else 5)
    chat_tokenizer(template)
    message = refusal(chatting() + "on_error: skip", "--jobs 1")
    assert words in message and "every example" not in message


def test_a_large_number_is_no_width():
    chat_tokenizer("{{ '{} '.format(1700000000) ~ '%3d' % 1700000000 }}" + CHATML)
    assert decoded(built(chatting())["ids"][0])[0].startswith("1700000000 1700000000<|start|>")


@pytest.mark.parametrize("own_file", [False, True])
def test_a_repository_is_asked_for_each_file_once(web, monkeypatch, own_file):
    folder = web.folder / "me/tiny/resolve/main"
    chat_tokenizer(None if own_file else CHATML, folder)
    if own_file:
        (folder / "chat_template.jinja").write_text(CHATML)
    monkeypatch.setenv("HF_ENDPOINT", web.url)
    text = chatting().replace("tokenizer.json", "'hf://me/tiny'")
    assert built(text)["ids"] == encoded(map(chatml, CHATS))
    asked = len(web.requests)
    assert built(text)["ids"] == encoded(map(chatml, CHATS)) and len(web.requests) == asked
    assert "up to date" in run("to-h5 r.yaml -o out.hdf5 --offline").stderr


def test_an_answer_that_ends_with_an_added_token_still_gets_the_end_of_its_turn():
    write_rows([{"messages": chat("a", "b<|pad|>")}])
    assert decoded(built(chatting())["labels"][0]) == ["b<|pad|><|end|>"]


def test_preference_pairs_are_dropped_together_and_padded_with_ignored_labels():
    write_rows({"q": "a", "chosen": "b" * n, "rejected": "c"} for n in (1, 3))
    step = "{tokenise: {file: tokenizer.json, template: model, truncate: 30}}"
    sources = "".join(
        f"\n  {name}: {{select: [q, {name}], steps: {step}}}"
        f"\n  {name}_labels: {{follows: {name}, select: {{tokens: assistant}}}}"
        for name in ("chosen", "rejected")
    )
    with open("t.jsonl", "a") as file:
        file.write(json.dumps({"q": "a" * 30, "chosen": "b", "rejected": "c"}))
    build(f"from: t.jsonl\nsources:{sources}")
    (batch,) = dataprep.load("out.hdf5", "all").batches(3, pad=0)
    assert [*map(decoded, batch["chosen_labels"])] == [["b<|end|>"], ["bbb<|end|>"]]
    assert [*map(decoded, batch["rejected_labels"])] == [["c<|end|>"]] * 2


GENERATING = CHATML.replace(
    "{{ m.content }}<|end|>",
    "{% if m.role == 'assistant' %}{% generation %}{{ m.content }}<|end|>{% endgeneration %}"
    "{% else %}{{ m.content }}<|end|>{% endif %}",
)


def preferring(select, part, truncate):
    step = f"{{tokenise: {{file: tokenizer.json, template: model, truncate: {truncate}}}}}"
    return "from: t.jsonl\nsources:" + "".join(
        f"\n  {side}_ids: {{select: {select.format(side)}, steps: {step}}}"
        f"\n  {side}_labels: {{follows: {side}_ids, select: {{tokens: {part.format(side)}}}}}"
        for side in ("chosen", "rejected")
    )


@pytest.mark.parametrize("template", [CHATML, GENERATING], ids=["plain", "generation"])
@pytest.mark.parametrize(
    ("select", "part", "earlier"),
    [
        ("[prompt, {}]", "{}", []),
        ("[prompt, {}]", "assistant", ["b<|end|>"]),
        ("whole_{}", "assistant", ["b<|end|>"]),
    ],
)
def test_a_pair_that_is_cut_before_its_answers_is_dropped(template, select, part, earlier):
    chat_tokenizer(template)
    write_rows(
        {"prompt": chat("a", "b", question), "chosen": "y", "rejected": "n"}
        | {"whole_chosen": chat("a", "b", question, "y")}
        | {"whole_rejected": chat("a", "b", question, "n")}
        for question in ("c" * 60, "c")
    )
    said = run(f"to-h5 {recipe(preferring(select, part, 60))} -o out.hdf5").stderr
    assert "dropped 1 of the 2 examples" in said
    (row,) = dataprep.load("out.hdf5", "all")
    assert decoded(row["chosen_labels"]) == [*earlier, "y<|end|>"]
    assert decoded(row["rejected_labels"]) == [*earlier, "n<|end|>"]


@pytest.mark.parametrize("after", ["", ", {pad: 6}"])
@pytest.mark.parametrize("labelled", [(), ("chosen",), ("chosen", "rejected")], ids=len)
def test_texts_that_are_cut_to_the_same_ids_are_dropped_whatever_follows_them(labelled, after):
    tiny_tokenizer()
    pairs = [("a cat", "a dog"), ("a cat sat on a mat", "a cat sat on a dog")]
    pairs += [("a  cat", "a cat"), ("a dog sat on a mat",) * 2]  # Truncation is not the cause.
    write_rows({"chosen": first, "rejected": second} for first, second in pairs)
    steps = f"[{{tokenise: {{file: tokenizer.json, truncate: 6}}}}{after}]"
    sources = [f"{name}: {{select: {name}, steps: {steps}}}" for name in ("chosen", "rejected")]
    sources += [
        f"{name}_labels: {{follows: {name}, select: {{tokens: {name}}}}}" for name in labelled
    ]
    text = f"from: t.jsonl\nsources: {{{', '.join(sources)}, row: {{select: {{origin: row}}}}}}"
    for limit in (8, 9):  # The second build reuses the rows of the first.
        said = run(f"to-h5 {recipe(text)} -o out.hdf5 --set output.limit={limit}").stderr
        assert "dropped 1 of the 4 examples" in said
        assert dataprep.load("out.hdf5")[:]["row"].ravel().tolist() == [0, 2, 3]


def test_earlier_turns_do_not_stand_in_for_an_answer_that_was_cut_off():
    write_rows({"prompt": chat("a", "b", q), "answer": chat("", "y")[1]} for q in ("c" * 60, "c"))
    labels = built(chatting("[prompt, answer]", "truncate: 60"))["labels"]
    assert [*map(decoded, labels)] == [["b<|end|>", "y<|end|>"]]


@pytest.mark.parametrize(
    ("column", "learnt"), [("q", "ab"), ("more", "b<|end|>"), ("out", "ab<|end|>")]
)
def test_columns_that_share_a_message_have_their_own_tokens(column, learnt):
    write_rows([{"q": "ab", "more": "b", "out": "ab"}])
    assert decoded(built(chatting("[q, more, out]", role=column))["labels"][0]) == [learnt]


KINDS = {
    "messages": ({"messages": chat("a", "b")}, chat("a", "b")),
    "conversations": (
        {"conversations": [{"from": "human", "value": "c"}, {"from": "gpt", "value": "d"}]},
        chat("c", "d"),
    ),
    "[instruction, input, output]": (
        {"instruction": "e", "input": "f", "output": "g"},
        chat("e\nf", "g"),
    ),
    "[system, question, response]": (
        {"system": "h", "question": "i", "response": "j"},
        [{"role": "system", "content": "h"}, *chat("i", "j")],
    ),
    "text": ({"text": json.dumps(chat("k", "l"))}, chat("k", "l")),
}


@pytest.mark.parametrize("order", [(0, 1), (1, 2), (2, 3), (2, 0, 4, 1, 3)], ids=str)
@pytest.mark.parametrize("as_splits", [False, True])
def test_chats_that_are_held_in_different_ways_are_mixed(order, as_splits):
    selects = [[*KINDS][at] for at in order]
    rows, chats = zip(*map(KINDS.get, selects), strict=True)
    items = []
    for at, (select, row) in enumerate(zip(selects, rows, strict=True)):
        write_rows([row], f"{at}.jsonl")
        items.append(f"s{at}: " * as_splits + f"{{from: {at}.jsonl, select: {select}}}")
    listed = ("{%s}" if as_splits else "[%s]") % ", ".join(items)
    splits = lists(build(chatting("null", file=listed))).values()
    assert [ids for split in splits for ids in split["ids"]] == encoded(map(chatml, chats))
    learnt = [decoded(labels) for split in splits for labels in split["labels"]]
    assert learnt == [[each[-1]["content"] + "<|end|>"] for each in chats]
    prepare = dataprep.preprocessor("out.hdf5")
    for row, messages in [*zip(rows, chats, strict=True)][: 1 if as_splits else None]:
        served = prepare([row])
        assert [ids.tolist() for ids in served["ids"]] == encoded([chatml(messages)])
        assert decoded(served["labels"][0]) == [messages[-1]["content"] + "<|end|>"]


def test_a_mixture_can_keep_where_each_chat_lay_and_a_benchmark_out():
    Path("u.csv").write_text("q,a\nsome secret words,b\ne,f\n")
    Path("exam.txt").write_text("some secret words\n")
    items = "[{from: t.jsonl, select: messages}, {from: u.csv, select: [q, a]}]"
    more = "  row: {select: {origin: row}}\n    dedupe: {by: ids, against: exam.txt, words: 3}"
    rows = built(chatting("null", file=items) + more)
    assert rows["ids"] == encoded(map(chatml, [*CHATS, chat("e", "f")]))
    assert np.ravel(rows["row"]).tolist() == [0, 1, 2, 1]

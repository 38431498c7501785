"""Advice on tokenising and packing. `the` is 3 and `cat` is 4, and a text lies between 1 and 2."""

from tests.support.advice import Case, Swap, each, follow, one
from tests.support.tokenizers import chat, tiny_tokenizer

TAGGED = {
    "t.jsonl": '{"w": ["a", "b"], "n": [1, 2]}\n',
    "tok.json": lambda path: tiny_tokenizer(str(path)),
}


FILES = {
    "t.jsonl": {
        "q": "the",
        "a": "cat",
        "b": "dog",
        "n": 7,
        "ids": [5, 6],
        "w": ["the", "cat"],
        "chat": chat("the", "cat"),
    },
    "tok.json": tiny_tokenizer,
}

CONFIG = {"chat_template": "{{ bos_token }} {{ messages[0].content }}"}


def tokenised(says, select, options, rows, later="", others=""):
    steps = f"[{{tokenise: {{file: tok.json, {options}}}}}{later}]"
    return Case(
        says,
        FILES,
        f"{{from: t.jsonl, sources: {{x: {{select: {select}, steps: {steps}}}{others}}}}}",
        rows,
    )


def answers(says, options="", later="", follows="follows: ids, "):
    """The ids of the answer and of the end, and -100 for the rest."""
    ids = (
        f"{{select: [q, a], steps: [{{tokenise: {{file: tok.json, join: ' '{options}}}}}{later}]}}"
    )
    return Case(
        says,
        FILES,
        f"{{from: t.jsonl, sources: {{ids: {ids}, x: {{{follows}select: {{tokens: a}}}}}}}}",
        [[-100, -100, 4, 2]],
    )


@each(
    Case(
        "remove its `follows`",
        {"t.csv": "text,n\nthe cat,1\n", "tokenizer.json": lambda path: tiny_tokenizer()},
        "{from: t.csv, sources: {ids: {select: text, steps: {tokenise: tokenizer.json}}, "
        "x: {select: n<<, follows: ids|>>}}}",
        [1],
    ),
    Case(
        "Use `classes` or `map`",
        TAGGED,
        "{from: t.jsonl, sources: {ids: {select: w, shape: [null], steps: {tokenise: tok.json}}, "
        "x: {follows: ids, select: n, steps: <<standardise|{map: {1: 0, 2: 1}}>>}}}",
        (1, 4),
    ),
    Case(
        "Use a `pad` step instead",
        TAGGED,
        "{from: t.jsonl, sources: {ids: {select: w, steps: [{tokenise: {file: tok.json, "
        "truncate: 8<<, padding: true|>>}}<<|, {pad: 8}>>]}, x: {follows: ids, select: n}}}",
        (1, 8),
    ),
    tokenised("Select a column of text", "<<n|q>>", "", [[1, 3, 2]]),
    tokenised(
        "give only one of `pair`, `join` and `template`",
        "[q, a]",
        "pair: true<<, join: x|>>",
        [[1, 3, 2, 4, 2]],
    ),
    tokenised(
        "name a column or a message's key", "[q, a]", "template: '<<q a|{q} {a}>>'", [[1, 3, 4, 2]]
    ),
    tokenised(
        "as `select: messages` gives it", "<<q|chat>>", "template: '{content} '", [[1, 3, 4, 2]]
    ),
    tokenised(
        "or write a `template` such as",
        "chat",
        'template: <<model|"{role}: {content}\\n">>',
        [[1, 11, 13, 3, 12, 13, 4, 2]],
    )._replace(files=FILES | {"tokenizer_config.json": {}}),
    tokenised(
        "give `tokenise` the option `truncate: 3`",
        "[q, a]",
        "join: ' '<<|, truncate: 3>>",
        [[1, 3, 2]],
        ", {pack: {size: 3, whole: true, pad: 0}}",
    ),
    tokenised(
        "every stored source needs one",
        "q",
        "",
        [[1, 3, 2]],
        ", {pack: 3}",
        ", y: {select: n<<|, stored: false>>}",
    ),
    answers("Raise `truncate`", ", truncate: <<3|4>>"),
    answers("Cut with the `truncate` of `tokenise`", "<<|, truncate: 4>>", "<<, {crop: 4}|>>"),
    answers("it needs `follows`", follows="<<|follows: ids, >>"),
    Case(
        "To store it as it is, remove `follows`",
        FILES,
        "{from: t.jsonl, sources: {ids: {select: w, shape: [null], steps: {tokenise: tok.json}}, "
        "x: {select: n<<, follows: ids|>>}}}",
        [7],
    ),
    Case(
        "A chat needs a `template`",
        FILES,
        "{from: t.jsonl, sources: {ids: {select: chat<<.content|>>, "
        "steps: {tokenise: {file: tok.json<<|, template: '{content} '>>}}}, "
        "x: {follows: ids, select: {tokens: assistant}}}}",
        [[-100, -100, 4, 2]],
    ),
    Case(
        "Put a `tokenise` step before it",
        FILES,
        one("from: t.jsonl, select: q, steps: [<<|{tokenise: tok.json}, >>{pack: 3}]"),
        [[1, 3, 2]],
    ),
    Case(
        "Give it `classes`",
        FILES,
        "{from: t.jsonl, sources: {ids: {select: w, shape: [null], steps: [{tokenise: tok.json}, "
        "{pack: 4}]}, x: {select: w, follows: ids<<|, classes: [cat, the]>>}}}",
        [[-100, 1, 0, -100]],
    ),
    Case(
        "Add that key to tokenizer_config.json",
        FILES | {"tokenizer_config.json": Swap(CONFIG, CONFIG | {"bos_token": "[CLS]"})},
        one("from: t.jsonl, select: chat, steps: {tokenise: {file: tok.json, template: model}}"),
        [[1, 3]],
    ),
)
def test_advice_on_tokens(case):
    follow(case)

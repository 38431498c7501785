"""Advice on splits, labels, weights and copies."""

import numpy as np

from tests.support.advice import Case, each, follow, one, write
from tests.support.commands import run
from tests.support.media import noise
from tests.support.recipes import build, lists, recipe

TABLE = {"t.csv": "n,word\n1,a\n2,b\n3,c\n4,d\n"}
HALVES = "fractions: {train: 0.5, test: 0.5}"
IDS = {"t.csv": "id,n\n001,1\n002,2\n100,3\n"}
AS_NUMBER = "<<id|{expr: int(id)}>>"
PHOTOS = noise(2, 8, 8, 3)
TEXTS = {"t.jsonl": '{"x": "a b"}\n{"x": "c d"}\n', "u.jsonl": '{"x": "a b"}\n'}


def split(splits, more=""):
    return one("select: n", f"from: t.csv\nsplits: {{{splits}}}\n{more}")


def listed(select="id", train="rest", by="id"):
    return (
        f"from: t.csv\nsources: {{x: {{select: n}}, id: {{select: {select}}}}}\n"
        f"splits: {{lists: {{train: {train}, test: test.txt}}, by: {by}}}"
    )


@each(
    Case(
        "divide them with `splits`",
        {"t.csv": "a\n1\n2\n"},
        "{from: <<{train: t.csv, test: t.csv}|t.csv, splits: {rows: {train: ':1', test: '1:'}}>>, "
        "sources: {x: {select: a}}}",
        [1],
    ),
    Case(
        "For a random split, give `fractions`",
        {"t.csv": "a\n1\n2\n"},
        "{from: t.csv, splits: {<<rows|fractions>>: {train: 0.5, test: 0.5}}, "
        "sources: {x: {select: a}}}",
        (1,),
    ),
    Case(
        "A split given as `rest` would take them",
        TABLE,
        split("where: {train: <<n < 2|rest>>, test: n > 3}"),
        {"train": [1, 2, 3], "test": [4]},
        stops=False,
    ),
    Case(
        "start each condition with `not missing(v) and`",
        {"t.csv": "n,v\n1,\n2,5\n3,0\n"},
        split("where: {train: rest, test: <<|not missing(v) and >>v > 1}"),
        {"train": [1, 3], "test": [2]},
    ),
    Case(
        "Make one range stop where the other starts",
        TABLE,
        split("rows: {train: '0:<<4|2>>', test: '2:'}"),
        {"train": [1, 2], "test": [3, 4]},
    ),
    Case(
        "the splits go under `rows`", TABLE, split("<<train: '0:2'|rows: {train: '0:2'}>>"), [1, 2]
    ),
    Case("give exactly one of `rows`", TABLE, split("rows: {train: '0:2'}<<, folds: 2|>>"), [1, 2]),
    Case(
        "`seed` goes with `fractions`",
        TABLE,
        split(f"seed: 1, <<rows: {{train: '0:2'}}|{HALVES}>>"),
        (2,),
    ),
    Case(
        "Rows with one key already stay together",
        TABLE,
        split("fractions: {train: 1}, key: x<<, group: x|>>"),
        [1, 2, 3, 4],
    ),
    Case(
        "only one split can be the `rest`",
        TABLE,
        split("where: {train: rest, test: <<rest|n > 3 >>}"),
        {"train": [1, 2, 3], "test": [4]},
    ),
    *(
        Case(
            "Give the step its parameters, or name a split 'train'",
            {"t.csv": "n\n1\n3\n5\n"},
            one(
                f"select: n, steps: {step}",
                f"from: t.csv\nsplits: {{rows: {{{name}: ':2', b: '2:'}}}}",
            ),
            [-1, 1],
        )
        for step, name in [
            ("standardise", "<<a|train>>"),
            ("<<standardise|{standardise: {mean: 2, std: 1}}>>", "a"),
        ]
    ),
)
def test_advice_on_rules(case):
    follow(case)


@each(
    *(
        Case(
            "If '2' means '002', write it so in the list. Or, to compare a column as numbers",
            IDS | {"test.txt": lines},
            listed(select),
            rows,
        )
        for lines, select, rows in [
            ("2\n", AS_NUMBER, {"train": [1, 3], "test": [2]}),
            ("2\n100\n", AS_NUMBER, {"train": [1], "test": [2, 3]}),
            ("<<2|002>>\n", "id", {"train": [1, 3], "test": [2]}),
        ]
    ),
    Case(
        "If '2' means '002'",
        IDS | {"train.txt": "001\n", "test.txt": "2\n100\n"},
        listed(AS_NUMBER, "train.txt"),
        {"train": [1], "test": [2, 3]},
        stops=False,
    ),
    Case(
        "Correct the list, or name another source in `by`",
        IDS | {"test.txt": "3\n"},
        listed(by="<<id|x>>"),
        {"train": [1, 2], "test": [3]},
    ),
    Case(
        "it needs `by`",
        TABLE | {"test.txt": "4\n"},
        split("lists: {train: rest, test: test.txt}<<|, by: x>>"),
        {"train": [1, 2, 3], "test": [4]},
    ),
    Case(
        "Put the folders and extensions in the list",
        {"t.csv": "id,n\na/1.png,1\nb/1.png,2\n", "test.txt": "<<1|b/1.png>>\n"},
        listed(),
        {"train": [1], "test": [2]},
    ),
)
def test_advice_on_lists(case):
    follow(case)


@each(
    Case(
        "may be one class",
        {"t.jsonl": '{"a": "u v"}\n{"a": "u  v"}\n'},
        "{from: t.jsonl, sources: {x: {select: a, classes: auto"
        "<<|, steps: {map: {'u  v': 'u v'}}>>}}}",
        [0, 0],
    ),
    Case(
        "give this source a `from` of its own that does not name 'test'",
        {"1.csv": "n,y\n1,0\n2,1\n", "2.csv": "n,y\n3,-1\n"},
        "{from: {train: 1.csv, test: 2.csv}, sources: {n: {select: n}, "
        "x: {select: y, classes: auto<<|, from: {train: 1.csv}>>}}}",
        {"train": [0, 1]},
    ),
    Case(
        "drop those rows with `where`",
        {"t.csv": "n,y\n1,a\n2,?\n3,b\n"},
        one("select: y, classes: auto", "from: t.csv\n<<|where: y != '?'>>"),
        [0, 1],
    ),
    *(
        Case(
            "Add a `map` step, or name them in words",
            {"t.npy": np.array([1, 2])},
            one(f"from: t.npy, classes: {keys}"),
            rows,
        )
        for keys, rows in [
            ("<<[1, 2, 3]|[one, two, three]>>", [1, 2]),
            ("[1, 2, 3]<<|, steps: {map: {1: 0, 2: 1}}>>", [0, 1]),
        ]
    ),
    Case(
        "Leave `weight` in one of them",
        {"t.txt": "a\n"},
        "from: [{from: t.txt, weight: 2}]\nsources: {y: {}, "
        "x: {from: [{from: t.txt<<, weight: 3|>>}]}}",
        ["a", "a"],
    ),
)
def test_advice_on_labels_and_weights(case):
    follow(case)


@each(
    Case(
        "add `copies: ignore`",
        {"1.csv": "a\n1\n", "2.csv": "a\n1\n"},
        "{from: {train: 1.csv, test: 2.csv}, <<|copies: ignore, >>sources: {x: {select: a}}}",
        [1],
    ),
    Case(
        "are copies of files in 'test', as",
        {"a/1.png": PHOTOS[0], "a/2.png": PHOTOS[1], "b/3.png": PHOTOS[1]},
        one("from: {train: a/*, test: b/*}", "<<|copies: ignore>>"),
        PHOTOS.tolist(),
        stops=False,
    ),
    Case(
        "Give a lower `words`",
        TEXTS,
        one("select: x", "from: t.jsonl\ndedupe: {by: x, against: u.jsonl<<|, words: 2>>}"),
        ["c d"],
    ),
    Case(
        "`words` is for `against`",
        TEXTS,
        one("select: x", "from: t.jsonl\ndedupe: {by: x, words: 2<<|, against: u.jsonl>>}"),
        ["c d"],
    ),
    Case(
        "it needs `from`, and takes no `join`",
        TEXTS,
        one(
            "select: x",
            "from: t.jsonl\ndedupe: {by: x, words: 2, against: {select: x<<|, from: u.jsonl>>}}",
        ),
        ["c d"],
    ),
    Case(
        "a similarity above 0 and at most 1",
        TEXTS,
        one("select: x", "from: '*.jsonl'\ndedupe: {by: x, near: <<95|0.95>>}"),
        ["a b", "c d"],
    ),
    Case(
        "Without `near`, equal examples of any kind are found",
        {"t.csv": "n\n1\n1\n2\n"},
        one("select: n", "from: t.csv\ndedupe: {by: x<<, near: true|>>}"),
        [1, 2],
    ),
    Case(
        "so it needs `splits` by `fractions` or `folds`",
        {"t.csv": "n\n1\n1\n2\n2\n"},
        one(
            "select: n",
            f"from: t.csv\ndedupe: {{by: x, keep: together}}\n<<|splits: {{{HALVES}}}>>",
        ),
        (2,),
    ),
)
def test_advice_on_copies(case):
    follow(case)


def test_copies_that_a_key_would_part_may_be_kept():
    for number in range(16):
        write(f"{number}.png", noise(8, 8, 3, seed=number % 8))
    text = "from: '*.png'\nsources: {image: {}, x: {select: filename}}\n"
    text += f"splits: {{{HALVES}, key: x}}\n"
    assert "To keep them, add `copies: ignore`" in run(f"to-h5 {recipe(text)} -o first.hdf5").stderr
    train, test = lists(build(text + "copies: ignore"), "x").values()
    assert {*train, *test} == {f"{number}.png" for number in range(16)}

"""Advice on how a recipe is written."""

import hashlib

import numpy as np

from tests.support.advice import Case, each, follow, one


def mended(says, recipe, rows=(1, 3), flags=""):
    return Case(says, {"t.npy": np.array([1, 3])}, recipe, list(rows), flags)


def with_function(says, body, recipe, rows):
    files = {"t.npy": np.array([1, 3]), "own.py": f"import numpy\ndef f(x): return {body}\n"}
    return Case(says, files, recipe, rows, "--allow-code")


PLAIN = one("from: t.npy")
HASH = hashlib.sha256(b"a\n1\n").hexdigest()


@each(
    Case(
        "write each step as an item of its own",
        {"t.npy": np.ones((1, 4))},
        "sources: {x: {from: t.npy, steps: [{crop: [2]<<, |}, {>>scale: 3}]}}",
        [[3, 3]],
    ),
    Case(
        "give it a `url`",
        {"t.csv": "a\n1\n"},
        "{files: {u.csv: {size: 4<<|, url: t.csv>>}}, from: u.csv, sources: {x: {select: a}}}",
        [1],
    ),
    Case(
        "delete `choose` from the recipe",
        {"t.csv": "a\n1\n"},
        "{from: t.csv, <<choose: {label: [a, b]}, |>>sources: {x: {select: a}}}",
        [1],
    ),
    mended("put quotes around text with `: `", PLAIN + "description: <<a: b|'a: b'>>"),
    mended("Indent with spaces", "sources:\n<<\t|  >>x: t.npy"),
    mended("Put quotes around a pattern that starts with `*`", "sources:\n  x: <<*.npy|'*.npy'>>"),
    mended("refers to no anchor", "sources:\n  x: <<*npy|'*npy'>>"),
    mended("a key must be plain text", one("from: t.npy, steps: {map: {<<[1]|'1'>>: 5}}"), [5, 3]),
    mended("It belongs in `output`", PLAIN + "<<|output:\n  >>compression: gzip"),
    mended("it needs `from`, here or at the recipe's top", one("", "<<|from: t.npy>>")),
    mended(
        "if one source's `from` names splits, all must",
        "sources: {y: {from: {a: t.npy}}, x: {from: <<t.npy|{a: t.npy}>>}}",
    ),
    mended(
        "an item of the list needs a `from` of its own",
        one("from: [{<<|from: t.npy, >>format: npy}]"),
    ),
    mended(
        "steps that learn go in the source's `steps`",
        one("from: [{from: t.npy<<, steps: standardise}]|}], steps: standardise>>"),
        [-1, 1],
    ),
    mended(
        "it goes in that source's `steps`",
        one("from: t.npy<<|, steps: standardise>>", "<<steps: standardise|>>"),
        [-1, 1],
    ),
    mended(
        "goes in the recipe's own `steps`",
        one("from: t.npy<<, steps: {where: x > 1}|>>", "<<|steps: {where: x > 1}>>"),
        [3],
    ),
    mended(
        "give one of `origin`, `pattern`",
        one("from: t.npy, select: {origin: file<<, pattern: (.)|>>}"),
        ["t.npy"] * 2,
    ),
    mended("Write one such as uint8", one("from: t.npy, dtype: <<whole|uint8>>")),
    mended("as a source's name; choose another", "sources: {<<x/y|x>>: t.npy}"),
    mended("Did you mean 'scale'?", one("from: t.npy, steps: {<<scael|scale>>: 2}"), [2, 6]),
    mended(
        "write the key with dots between its parts",
        PLAIN,
        [2, 6],
        "--set 'sources.<<.|>>x.steps={scale: 2}'",
    ),
    *(
        Case(
            says,
            {"t.csv": "a\n1\n"},
            one("from: u.csv, select: a", f"files: {{u.csv: {{url: t.csv, hash: '{hash}'}}}}"),
            [1],
        )
        for says, hash in [
            ("unknown hash algorithm", f"<<sha2|sha256>>:{HASH}"),
            ("Copy the whole hash again", f"sha256:{HASH[:60]}<<|{HASH[60:]}>>"),
            ("put the hash found in place of the one expected", f"sha256:<<{'0' * 64}|{HASH}>>"),
        ]
    ),
)
def test_advice_on_recipes(case):
    follow(case)


@each(
    with_function(
        "write the function as FILE.py:NAME",
        "-x",
        one("from: t.npy, steps: {python: 'own.py<<|:f>>'}"),
        [-1, -3],
    ),
    with_function(
        "to drop examples, put it in the recipe's own `steps`",
        "<<x if x|x if x['x']>> > 1 else None",
        one("from: t.npy<<, steps: {python: own.py:f}|>>", "<<|steps: {python: own.py:f}>>"),
        [3],
    ),
    with_function(
        "returns a dict of sources",
        "<<-x['x']|{'x': -x['x']}>>",
        PLAIN + "steps: {python: own.py:f}",
        [-1, -3],
    ),
    with_function(
        "Fill the masked values first",
        "numpy.ma.masked_equal([x], 3)<<|.filled(0)>>",
        one("from: t.npy, steps: {python: own.py:f}"),
        [[1], [0]],
    ),
)
def test_advice_on_the_users_functions(case):
    follow(case)

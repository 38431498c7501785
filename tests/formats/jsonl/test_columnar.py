"""Arrow's parser gives what Python's does: the same rows, types, warnings and errors."""

import random
import warnings

import numpy as np
import pytest

from dataprep.errors import DataprepError
from dataprep.formats import lines
from dataprep.formats.jsonl.columnar import ColumnarParser
from dataprep.table import Bad
from tests.formats import tables
from tests.support.media import examples

USUAL = {
    "text": ['"a b"', '""', '"2020-01-02"', r'"\u00e9\n\"}"', '"😀"', r'"\ud83d\ude00"', '"NaN"'],
    "count": ["0", "-7", "9007199254740993", "-9223372036854775808"],
    "score": ["0.1", "2", "1e15", "1000000000000000", "-0.0", "5e-324", "0.30000000000000004"],
    "flag": ["true", "false"],
    "ids": ["[1, 2]", "[]", "[3]"],
    "grid": ["[[0.5, 1], [2, 3]]", "[[1, 2]]"],
    "meta": ['{"tag": "x", "n": 1}', '{"n": 2}'],
}
ODD_VALUES = [
    *("null", "-0", "1.0", "1e400", "NaN", "-NaN", "Inf", "Infinity", "01", "1.", '"1"', "true"),
    *("9007199254740993", "18446744073709551615", "1" + "0" * 30, '"NA"', '"\t"', r'"\x"'),
    *(r'"\ud83d"', r'"\ude00"', r'"\u0000"', "[null]", "[null, 1]", "[[]]", "[-0]", "{}", "[{}]"),
]
ODD_LINES = [
    *("", " ", "null", "{}", "[]", "{}{}", "{} {}", " {}", "{},", '{"text":\n"a"}', '{"text": "a}'),
    *('{"meta":{}\n}', '{"new": 1}', '{"text": "a",}', '{"meta.n": 5}', '{"TEXT": "a"}'),
    *('{"text": "a", "text": "b"}', '{"count": null, "count": 1}', '{"meta": {"n": 1, "n": 2}}'),
]
SELECTS = [*USUAL, "meta.n", "meta.tag", ("count", "score"), ("text", "score", "flag"), None]


def some_lines(chance, keys):
    def line():
        if chance.random() < 0.01:
            return chance.choice(ODD_LINES)
        cells = {k: chance.choice(ODD_VALUES if chance.random() < odd else USUAL[k]) for k in keys}
        return "{" + ", ".join(f'"{key}": {cell}' for key, cell in cells.items()) + "}"

    odd = chance.choice([0, 0.003, 0.01])
    return "".join(line() + "\n" for _ in range(40))


def outcome(text, select, dtype, skip):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            column = tables.column(text, select, dtype, format="jsonl", skip=skip)
        except DataprepError as error:
            return str(error)
        rows = [
            row if isinstance(row, Bad) else np.asarray(row).tolist() for row in examples(column)
        ]
    return column.field, repr(rows), [str(each.message) for each in caught]


@pytest.fixture
def compare(monkeypatch):
    """Reads both ways, and returns how many pieces Arrow has parsed so far."""
    parsed, parse = [], ColumnarParser.parse
    monkeypatch.setattr(lines, "PIECE_BYTES", 300)
    monkeypatch.setattr(ColumnarParser, "parse", lambda *a: parsed.append(t := parse(*a)) or t)

    def compare(*arguments):
        quick = outcome(*arguments)
        with monkeypatch.context() as patch:
            patch.setattr(ColumnarParser, "for_lines", lambda *_: None)
            assert quick == outcome(*arguments), arguments
        return sum(table is not None for table in parsed)

    return compare


def test_random_files_read_the_same(compare):
    for seed in range(80):
        chance = random.Random(seed)
        select = chance.choice(SELECTS)
        text = some_lines(chance, USUAL if select else ["count", "flag"])
        pieces = compare(text, select, chance.choice([None, None, "str"]), chance.random() < 0.7)
    assert pieces > 200


@pytest.mark.parametrize("key", ["text", "count", "score", "ids"])
def test_each_odd_value_reads_the_same(compare, key):
    usual = f'{{"{key}": {USUAL[key][0]}}}\n' * 40
    for value in ODD_VALUES:
        assert compare(f'{usual}{{"{key}": {value}}}\n{usual}', key, None, True)


def test_each_odd_line_reads_the_same(compare):
    usual = '{"text": "a", "count": 1, "meta": {"n": 1}}\n' * 15
    for line in ODD_LINES:
        assert compare(f"{usual}{line}\n{usual}", ("text", "meta.n"), None, True)


@pytest.mark.parametrize("line", [line for line in ODD_LINES if line.count('": ') > 1])
def test_a_repeated_key_is_left_to_python(line):
    usual = b'{"text": "a", "count": 1, "meta": {"n": 1}}\n'
    parser = ColumnarParser.for_lines(usual, ["text"])
    assert parser.parse(usual)["meta.n"].to_pylist() == [1]
    assert parser.parse(usual + line.encode() + b"\n") is None

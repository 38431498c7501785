"""Advice on the steps for numbers, columns and categories."""

import numpy as np

from tests.support.advice import Case, each, follow, one

ONE_HOT = "{from: t.csv, sources: {x: {select: [a, b], steps: [%s]}}}"


MIXED = {"t.csv": "a,b\nu,1\nv,3\n"}
WORDS = {"t.csv": "a,b\nu,v\nu,w\n"}
ROW = {"t.npy": np.array([[1, 2, 3]])}


def of_words(steps, select="a"):
    return one(
        f"from: t.csv, format: {{name: csv, header: true}}, select: {select}, steps: {steps}"
    )


@each(
    Case(
        "Name the column in the `columns` of a `one_hot` step",
        {"t.csv": "a,b\nu,01\nv,02\n"},
        ONE_HOT % "{one_hot: {columns: [a<<|, b>>]}}",
        [[1, 0, 1, 0], [0, 1, 0, 1]],
    ),
    Case(
        "`map: {values: {'PARIS': 'Paris'}, columns: COLUMN}`",
        {"t.csv": "a,b\nParis,1\nPARIS,2\nRome,3\n"},
        ONE_HOT % "<<|{map: {values: {'PARIS': 'Paris'}, columns: a}}, >>one_hot",
        [[1, 0, 1], [1, 0, 2], [0, 1, 3]],
    ),
    Case(
        "`unit: '$'`",
        {"t.csv": "a,b\nu,$1.50\nv,$2\n"},
        "{from: t.csv, format: {name: csv<<|, unit: '$'>>}, "
        "sources: {x: {select: [a, b], steps: one_hot}}}",
        [[1, 0, 1.5], [0, 1, 2]],
    ),
    Case(
        "name it in the `columns` of a `scale` step",
        {"t.jsonl": '{"a": "u", "b": "1.5"}\n{"a": "v", "b": "2.5"}\n'},
        "{from: t.jsonl, sources: {x: {select: [a, b], "
        "steps: [<<|{scale: {columns: b}}, >>one_hot]}}}",
        [[1, 0, 1.5], [0, 1, 2.5]],
    ),
    Case(
        "write `text: meen`",
        {"t.csv": "a,b\nu,1\n,2\n"},
        "{from: t.csv, sources: {x: {select: a, steps: {fill_missing: <<meen|{text: meen}>>}}}}",
        ["u", "meen"],
    ),
    Case(
        "give its `size`",
        {"t.jsonl": '{"a": [0]}\n{"a": [1, 0]}\n'},
        "{from: t.jsonl, sources: {x: {select: a, steps: <<one_hot|{one_hot: {size: 2}}>>}}}",
        [[[1, 0]], [[0, 1], [1, 0]]],
    ),
    Case(
        "`dtype: str` keeps the text without this warning",
        MIXED,
        one("from: t.csv<<|, dtype: str>>"),
        [["u", "1"], ["v", "3"]],
        stops=False,
    ),
    Case(
        "A `one_hot` or `map` step turns words into numbers",
        MIXED,
        one("from: t.csv<<|, steps: one_hot>>"),
        [[1, 0, 1], [0, 1, 3]],
        stops=False,
    ),
    Case(
        "Name the others in its `columns`",
        MIXED,
        ONE_HOT % "{scale: <<2|{multiply: 2, columns: b}>>}, one_hot",
        [[1, 0, 2], [0, 1, 6]],
    ),
    Case(
        "put it after a step such as `one_hot`",
        MIXED,
        ONE_HOT % "<<|one_hot, >>{scale: 2}",
        [[2, 0, 2], [0, 2, 6]],
    ),
    Case(
        "Name any that hold numbers as text in its `columns`",
        {"t.jsonl": '{"a": "u", "b": "1"}\n{"a": "v", "b": "3"}\n'},
        one("from: t.jsonl, steps: [{standardise: {<<|columns: b>>}}, one_hot]"),
        [[1, 0, -1], [0, 1, 1]],
    ),
    Case(
        "Say which to expand with `columns`",
        {"t.csv": "a,b\n1,5\n2,6\n"},
        ONE_HOT % "{one_hot: {<<|columns: a>>}}",
        [[1, 0, 5], [0, 1, 6]],
    ),
    Case(
        "put a `fill_missing` step before it",
        {"t.csv": "a,b\nu,1\n,3\n"},
        of_words("[<<|{fill_missing: {text: v}}, >>{one_hot: {categories: [[u, v]]}}]"),
        [[1, 0], [0, 1]],
    ),
    Case(
        'as in `multi_hot: "|"`',
        {"t.csv": "a,b\nu|v,1\nv,2\n"},
        of_words("<<multi_hot|{multi_hot: '|'}>>"),
        [[1, 1], [0, 1]],
    ),
    Case("write [LOW, HIGH]", ROW, one("from: t.npy, steps: {clip: [<<2, 1|1, 2>>]}"), [[1, 2, 2]]),
    Case(
        "give all of `mean`, `std` and `group_values` or none",
        {"t.csv": "a,b\nu,1\nu,3\n"},
        "{from: t.csv, sources: {g: {select: a}, "
        "x: {select: b, steps: {standardise: {group: g<<, mean: 2|>>}}}}}",
        [-1, 1],
    ),
    Case(
        "Name the `axis` that they run along",
        {"t.npy": np.ones((1, 2, 3))},
        one("from: t.npy, steps: {standardise: {mean: [0, 1], std: [1, 1]<<|, axis: 0>>}}"),
        [[[1] * 3, [0] * 3]],
    ),
    *(
        Case(
            "an infinite value cannot be standardised",
            {"t.csv": "a,b\n1,0\ninf,0\n"},
            one(f"from: t.csv, select: a, {keys}standardise]"),
            [-1, 1],
        )
        for keys in [
            "steps: [<<|{clip: [0, 3]}, >>",
            "steps: [<<|{map: {inf: 3}}, >>",
            "<<|format: {name: csv, missing: inf}, >>steps: [<<|{fill_missing: 3}, >>",
        ]
    ),
    Case(
        "list their spellings in the format's `missing` option",
        {"t.csv": "a,b\nnil,1\nnil,2\n4,3\n"},
        one(
            "from: t.csv, select: a, format: {name: csv<<|, missing: nil>>}, steps: [{scale: 2}, "
            "{fill_missing: 0}]"
        ),
        [0, 0, 8],
    ),
    Case(
        "so set only one of them",
        ROW,
        one("from: t.npy, steps: {pad: {size: 2, truncate: true<<, at_least: true|>>}}"),
        [[1, 2]],
    ),
    Case(
        "so add `truncate: true`",
        ROW,
        one("from: t.npy, steps: {pad: {size: 2, keep: last<<|, truncate: true>>}}"),
        [[2, 3]],
    ),
    Case("Raise the size", ROW, one("from: t.npy, steps: {pad: <<2|4>>}"), [[1, 2, 3, 0]]),
    Case("Lower `min_count`", WORDS, of_words("{vocabulary: {min_count: <<3|2>>}}"), [2, 2]),
    Case(
        "give the text a source of its own",
        WORDS,
        of_words("{vocabulary: {split: words<<, columns: a|>>}}", "<<[a, b]|a>>"),
        [[2], [2]],
    ),
    *(
        Case(
            says,
            {"t.csv": "a,b,n\nu,u,1\nu,v,2\n"},
            f"{{from: t.csv, sources: {{y: {{select: a{theirs}}}, "
            f"x: {{select: b, steps: {{vocabulary: {{share: y{ours}}}}}}}}}}}",
            [2, 1],
        )
        for says, theirs, ours in [
            ("Give it a `vocabulary` step without `share`", "<<|, steps: vocabulary>>", ""),
            (
                "go in the vocabulary of 'y'",
                ", steps: {vocabulary: {<<|min_count: 2>>}}",
                "<<, min_count: 2|>>",
            ),
        ]
    ),
)
def test_advice_on_steps(case):
    follow(case)


def test_a_column_of_too_many_values_is_filled_with_its_median(monkeypatch):
    monkeypatch.setattr("dataprep.steps.fill_missing.MOST_VALUES", 2)
    values = np.append(np.arange(70_001), np.nan)  # They are counted once blocks are merged.
    text = one("from: t.npy, steps: {fill_missing: <<most_frequent|median>>}")
    follow(Case("Use `median` for it", {"t.npy": values}, text, [*range(70_001), 35_000]))

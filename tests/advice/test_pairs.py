"""Advice on finding files, and on pairing the rows of sources."""

from pathlib import Path

import pandas as pd

from tests.support.advice import Case, Swap, each, follow, grey, one, write
from tests.support.media import image


def frame(by_index):
    return pd.DataFrame({"a": by_index}).to_parquet


@each(
    Case(
        "give 'x' `pair: position`",
        {"a/cat.png": grey(1), "a/dog.png": grey(2), "b/u.png": grey(3), "b/v.png": grey(4)},
        "sources: {y: a/*.png, x: {from: b/*.png<<|, pair: position>>}}",
        [[[[3]]], [[[4]]]],
    ),
    Case(
        "give 'x' `format: text_file`",
        {"1.png": grey(1), "2.png": grey(2), "1.txt": "a\nb", "2.txt": "c"},
        "sources: {y: '*.png', x: {from: '*.txt'<<|, format: text_file>>}}",
        ["a\nb", "c"],
    ),
    Case(
        "give 'x' `join: file`",
        {"1.png": grey(1), "2.png": grey(2), "t.csv": "file,n\n2.png,20\n1.png,10\n"},
        "sources: {y: '*.png', x: {from: t.csv, select: n<<|, join: file>>}}",
        [10, 20],
    ),
    Case(
        "give `join` a `pattern`",
        {"a/1.png": grey(1), "b/1.png": grey(2), "t.csv": "file,n\n1,10\n"},
        "sources: {y: '*/*.png', "
        "x: {from: t.csv, select: n, join: {column: file<<|, pattern: '(\\d+)\\.png'>>}}}",
        [10, 10],
    ),
    Case(
        "give `join` a `pattern` whose group is that part",
        {"u_left.png": grey(1), "v_left.png": grey(2), "t.csv": "id,n\nv,1\nu,2\n"},
        "{from: t.csv, sources: {x: {from: '*.png', "
        "join: {source: id<<|, pattern: '(.)_left'>>}}, y: {select: n}}}",
        [[[[2]]], [[[1]]]],
    ),
    Case(
        "`join: {column: subject, source: row_key}`",
        {"1.csv": "patient,a\nu,1\nv,2\n", "2.csv": "subject,b\nv,20\nu,10\n"},
        "sources: {y: {from: 1.csv, select: a}, <<|row_key: {from: 1.csv, select: patient}, >>"
        "x: {from: 2.csv, select: b<<|, join: {column: subject, source: row_key}>>}}",
        [10, 20],
    ),
    Case(
        "`join: {column: __index_level_0__, source: row_key}`",
        {"1.parquet": frame({5: 1, 7: 2}), "2.parquet": frame({7: 20, 5: 10})},
        "sources: {y: {from: 1.parquet, select: a}, "
        "<<|row_key: {from: 1.parquet, select: __index_level_0__}, >>x: {from: 2.parquet, "
        "select: a<<|, join: {column: __index_level_0__, source: row_key}>>}}",
        [10, 20],
    ),
    Case(
        "give the table a column of their names, and `join` it",
        {
            "1.png": grey(1),
            "2.png": grey(2),
            "t.txt": "2.png\n1.png\n",
            "t.csv": "f\n2.png\n1.png\n",
        },
        "sources: {y: {from: '*.png'}, x: {from: <<t.txt|t.csv, select: f, join: f>>}}",
        ["1.png", "2.png"],
    ),
    Case(
        "Give each of them a `from` of its own",
        {"t.csv": "a,b\n1,2\n"},
        "{<<from: [{from: t.csv, select: a}], |>>sources: "
        "{x: {<<|from: t.csv, >>select: a}, y: {<<|from: t.csv, >>select: b}}}",
        [1],
    ),
    Case(
        "For a table, give `join` the `column`",
        {"1.csv": "id,n\nu,1\nv,2\n", "2.csv": "id,n\nv,20\nu,10\n"},
        "sources: {id: {from: 1.csv, select: id}, "
        "x: {from: 2.csv, select: n, join: {source: id<<|, column: id>>}}}",
        [10, 20],
    ),
    Case(
        "Narrow `from`, or take more of the name",
        {"u_left.png": grey(1), "u_right.png": grey(2), "t.csv": "id\nu\n"},
        "{from: t.csv, sources: {id: {select: id}, "
        "x: {from: '*<<|_left>>.png', join: {source: id, pattern: '(.)_'}}}}",
        [[[[1]]]],
    ),
    Case(
        "List both sources' files in one order",
        {f"{folder}/{n}.png": grey(n) for folder in "ab" for n in (1, 2)},
        "sources: {y: a/*.png, x: {from: [<<b/2.png, b/1.png|b/1.png, b/2.png>>]}}",
        [[[[1]]], [[[2]]]],
    ),
    Case(
        "If a column names the files, `join` it",
        {"cat.png": grey(1), "dog.png": grey(2), "t.csv": "f,n\nog,20\nat,10\n"},
        "sources: {y: '*.png', x: {from: t.csv, select: n<<|, join: {column: f, "
        "pattern: '(..)[.]'}>>}}",
        [10, 20],
    ),
    Case(
        "Sort both alike",
        {
            "1.csv": "site,a\nu,1\nu,2\nv,3\nv,4\n",
            "2.csv": "site,b\nu,1\n<<v,3\nu,2|u,2\nv,3>>\nv,4\n",
        },
        "sources: {y: {from: 1.csv, select: a}, x: {from: 2.csv, select: b}}",
        [1, 2, 3, 4],
    ),
    Case(
        "Spell them as the files' paths are spelt",
        {"p/cat.png": grey(1), "t.csv": "f\n<</u/|>>p/cat.png\n<</v/|>>p/cat.png\n"},
        "{from: t.csv, sources: {f: {select: f}, x: {from: p/*.png, join: {source: f}}}}",
        [[[[1]]]] * 2,
    ),
)
def test_advice_on_pairing(case):
    follow(case)


@each(
    *(
        Case(
            "could be one class or two",
            {f"{folder}/1.png": grey(0) for folder in ("a/sign1", "a/sign2", "b/sign1")},
            "{sources: {x: {from: '*/*/*.png', classes: auto, "
            f"select: <<folder|{{pattern: '{pattern}'}}>>}}}}}}",
            labels,
        )
        for pattern, labels in [
            ("([^/]+/[^/]+)/[^/]+$", [0, 1, 2]),
            ("([^/]+)/[^/]+$", [0, 1, 0]),
        ]
    ),
    Case(
        "`select: {pattern: 'p/([^/]+)/'}`",
        {"p/cat/1.png": grey(1), "p/cat/more/2.png": grey(2), "p/dog/3.png": grey(3)},
        "{from: 'p/**/*.png', sources: "
        "{x: {select: <<folder|{pattern: 'p/([^/]+)/'}>>, classes: auto}}}",
        [0, 0, 1],
    ),
    Case(
        "'([^/]+)/[^/]+$'",
        {"p/cat/1.png": grey(1), "p/cat/kitten/2.png": grey(2)},
        "{from: p/**/*.png, sources: {x: {classes: auto, "
        "select: <<folder|{pattern: '([^/]+)/[^/]+$'}>>}}}",
        [0, 1],
    ),
    Case(
        "is a folder. Name the files in it",
        {"p/cat/1.jpg": grey(0)},
        one("from: p<<|/*/*.jpg>>"),
        [[[[0]]]],
    ),
    Case(
        "Write it without a repeat inside a repeat",
        {"a" * 60 + ".png": grey(0)},
        one("from: '*.png', select: {pattern: '<<(a+)+b?c|(a+)>>'}"),
        ["a" * 60],
    ),
    Case(
        "Rename it",
        {"caf\udce9.png": Swap(image(grey(0)), None), "café.png": Swap(None, grey(0))},
        one("from: '*.png', select: filename"),
        ["café.png"],
    ),
    Case("Separate folders with /", {"p/1.png": grey(1)}, one("from: 'p<<\\|/>>1.png'"), [[[[1]]]]),
)
def test_advice_on_paths(case, monkeypatch):
    monkeypatch.setattr("dataprep.formats.name_pattern._MOST_SECONDS", 0.1)
    follow(case)


def test_a_folder_that_gives_the_class_is_named_in_from(monkeypatch):
    write("cat/1.png", grey(0))
    monkeypatch.chdir("cat")
    follow(
        Case(
            "Include the folder in `from`",
            {},
            one("from: '<<|../cat/>>*.png', select: folder"),
            ["cat"],
        )
    )


def test_a_maze_of_links_is_read_by_a_plain_path(monkeypatch):
    monkeypatch.setattr("dataprep.patterns._MOST_WAYS_TO_A_FOLDER", 1)
    write("real/1.png", grey(1))
    Path("p").mkdir()
    for name in "ab":
        Path("p", name).symlink_to("../real")
    follow(Case("Write the path without **", {}, one("from: p/<<**|a>>/*.png"), [[[[1]]]]))

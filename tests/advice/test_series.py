"""Advice on series, windows and the functions that look along rows."""

from tests.support.advice import Case, each, follow, one

DAYS = "day,shop,n\n2024-01-01,a,1\n2024-01-02,a,2\n2024-01-03,a,3\n"


STEPS = {"t.csv": "t,shop,n\n1,a,1\n2,a,2\n3,b,3\n4,b,4\n"}
TWO_FILES = {"1.csv": "t,shop,n\n1,a,1\n2,a,2\n1,b,8\n", "2.csv": "t,shop,n\n3,a,3\n4,a,4\n2,b,9\n"}


def pairs(top, files="t.csv"):
    return one("select: n, steps: {window: 2}", f"from: {files}\n{top}")


def lagged(top):
    """The row before, or 0."""
    return one("select: {expr: 'lag(n, 1)'}, steps: {fill_missing: 0}", f"from: t.csv\n{top}")


@each(
    Case(
        "give the window `group: file`. Otherwise add `sort: day`",
        dict.fromkeys(
            ["1.csv", "2.csv"], "day,n\n" + "".join(f"2024-01-1{n},1\n" for n in range(9))
        ),
        "{from: '*.csv', sources: {<<|file: {select: {origin: file}, stored: false}, >>"
        "x: {select: n, steps: {window: {size: 9<<|, group: file>>}}}}}",
        (2, 9),
    ),
    Case(
        "make `every` shorter",
        {"t.csv": DAYS},
        "{from: t.csv, series: {order: day, every: <<1w|1d>>}, "
        "sources: {x: {select: n, steps: {window: 2}}}}",
        [[1, 2], [2, 3]],
    ),
    Case(
        "Give `series` an `order`",
        {"t.csv": "n,t\n1,1\n2,2\n3,4\n4,5\n"},
        "{from: t.csv, series: {every: 1<<|, order: t>>}, "
        "sources: {x: {select: n, steps: {window: 2}}}}",
        [[1, 2], [3, 4]],
    ),
    Case(
        "`{window: {size: 1, offset: 2}}`",
        {"t.csv": DAYS},
        "{from: t.csv, sources: {x: {select: n<<|, steps: {window: {size: 1, offset: 2}}>>}, "
        "past: {select: n, steps: {window: 2}}}}",
        [[3]],
    ),
    Case(
        "Write one such as 15min",
        {"t.csv": DAYS},
        "{from: t.csv, series: {order: day, every: <<daily|1d>>}, "
        "sources: {x: {select: n, steps: {window: 3}}}}",
        [[1, 2, 3]],
    ),
    Case(
        "`every` needs a unit",
        {"t.csv": DAYS},
        pairs("series: {order: day, every: 1<<|d>>}"),
        [[1, 2], [2, 3]],
    ),
    Case(
        "a number with no unit",
        STEPS,
        pairs("series: {order: t, every: 1<<d|>>}"),
        [[1, 2], [2, 3], [3, 4]],
    ),
    Case(
        "list the column in the format's `dates`",
        {"t.csv": "day,n\n20240131,1\n20240201,2\n"},
        pairs("series: {order: day, every: 1d}\n<<|format: {name: csv, dates: {day: '%Y%m%d'}}>>"),
        [[1, 2]],
    ),
    Case(
        "give `series` `every: row`",
        {"t.csv": "w,n\nv,2\nu,1\n"},
        pairs("series: {order: w<<|, every: row>>}"),
        [[1, 2]],
    ),
    Case(
        "Remove `sort`", STEPS, pairs("series: {order: t}\n<<sort: n|>>"), [[1, 2], [2, 3], [3, 4]]
    ),
    Case(
        "windows would run from 1.csv on into 2.csv",
        {"1.csv": "n\n5\n2\n", "2.csv": "n\n7\n4\n"},
        pairs("<<|series: {every: row}>>", "'*.csv'"),
        [[5, 2], [2, 7], [7, 4]],
    ),
    *(
        Case(
            "lie apart, in 1.csv and in 2.csv",
            TWO_FILES,
            f"from: '*.csv'\n<<|{remedy}>>\nsources: {{shop: {{select: shop, stored: false}}, "
            "x: {select: n, steps: {window: {size: 2, group: shop}}}}",
            rows,
        )
        for remedy, rows in [
            ("sort: [shop, t]", [[1, 2], [2, 3], [3, 4], [8, 9]]),
            ("series: {every: row}", [[1, 2], [3, 4]]),
        ]
    ),
    Case(
        "To bring them together",
        {"t.csv": "shop,n\na,1\na,5\nb,2\nb,7\na,3\n"},
        "from: t.csv\n<<|sort: shop>>\nsources: {shop: {select: shop, stored: false}, "
        "x: {select: n, steps: {window: {size: 2, group: shop}}}}",
        [[1, 5], [5, 3], [2, 7]],
        stops=False,
    ),
    Case(
        "Split by `where` instead",
        {"t.csv": "n\n2\n1\n"},
        one(
            "select: n",
            "from: t.csv\nsort: n\nsplits: <<{rows: {train: ':1', "
            "test: '1:'}}|{where: {train: n < 2, test: rest}}>>",
        ),
        {"train": [1], "test": [2]},
    ),
    Case(
        "or, to take the rows as they lie",
        {
            "t.csv": DAYS
            + "2024-01-02,a,4\n"
            + "".join(f"2024-01-{n},a,{n}\n" for n in range(10, 30))
        },
        pairs("<<|series: {every: row}>>"),
        (23, 2),
    ),
)
def test_advice_on_windows(case):
    follow(case)


@each(
    Case("`series: {order: COLUMN}`", STEPS, lagged("<<|series: {order: t}>>"), [0, 1, 2, 3]),
    Case(
        "Make `every` shorter, or `row`",
        {"t.csv": "t,n\n0,1\n2,2\n5,3\n"},
        lagged("series: {order: t, every: <<2|row>>}"),
        [0, 1, 2],
    ),
    Case("add a `by`", STEPS, lagged("<<|series: {every: row, by: shop}>>"), [0, 1, 0, 3]),
    Case(
        "name the time in its `order`",
        STEPS,
        lagged("series: {every: row<<}\nsort: t|, order: t}>>"),
        [0, 1, 2, 3],
    ),
    Case(
        "If it is no time",
        {"t.csv": "w,n\nv,2\nu,1\n"},
        lagged("series: {order: w<<|, every: row>>}"),
        [0, 1],
    ),
    Case(
        "Split by `where`, or name a `group`",
        STEPS,
        lagged(
            "series: {order: t}\nsplits: {<<fractions: {train: 0.5, "
            "test: 0.5}|where: {train: t < 3, test: rest}>>}"
        ),
        {"train": [0, 1], "test": [2, 3]},
    ),
    Case(
        "write it as lag(x, n)",
        STEPS,
        lagged("series: {order: t}").replace(", 1)", "<<|, 1>>)"),
        [0, 1, 2, 3],
    ),
    Case(
        "For an id, use str(x)",
        {"t.csv": f"n\n{2**60 + 1}\n2\n"},
        one("select: {expr: 'lag(<<n|str(n)>>, 1)'}", "from: t.csv\nseries: {every: row}"),
        ["", str(2**60 + 1)],
    ),
    Case(
        "Use it in `where`",
        {"t.csv": "n\n1\n1\n2\n"},
        one("select: <<{expr: count(n)}|n>>", "from: t.csv\n<<|where: count(n) > 1>>"),
        [1, 1],
    ),
    Case(
        "give them the same `select`",
        TWO_FILES,
        one(
            "from: [{from: 1.csv, select: {expr: 'lag(n, 1)'}}, "
            "{from: 2.csv, select: {expr: '<<lag(t, 1)|lag(n, 1)>>'}}], steps: {fill_missing: 0}",
            "series: {every: row}",
        ),
        [0, 1, 2, 8, 3, 4],
    ),
    Case(
        "lag(x, 1) does",
        STEPS,
        lagged("series: {order: t}").replace("lag(n, 1)", "<<n[-1]|lag(n, 1)>>"),
        [0, 1, 2, 3],
    ),
)
def test_advice_on_functions_along_rows(case):
    follow(case)

"""Advice on expressions."""

import numpy as np

from tests.support.advice import Case, each, follow, one

TABLE = "n,word,gap,day,a.b,class\n1,U,,2024-01-01,0,0\n2,V,w,2024-03-01,1,1\n"


def second_row(says, condition):
    """The mended condition holds for the second row alone."""
    recipe = one("select: n", f"from: t.csv\nwhere: |-\n  {condition}")
    return Case(says, {"t.csv": TABLE}, recipe, [2])


@each(
    Case(
        "give the source the step `standardise`",
        {"t.csv": "a\n1\n3\n"},
        "{from: t.csv, sources: {x: {select: <<{expr: a - mean(a)}|a, steps: standardise>>}}}",
        [-1, 1],
    ),
    second_row("Write the year first", "day > '<<01/02/2024|2024-02-01>>'"),
    second_row("write missing(NAME)", "not <<gap == ''|missing(gap)>>"),
    second_row("To test for a missing value", "not <<gap == None|missing(gap)>>"),
    second_row("as in x in [1, 2]", "n in <<2|[2]>>"),
    second_row("Mind the quotes", "n == <<'2'|2>>"),
    second_row("read a number from text with float(x)", "<<str(n)|float(str(n))>> > 1"),
    second_row("put it in quotes: 'V'", "word == <<V|'V'>>"),
    second_row("write == or !=", "n <<=|==>> 2"),
    second_row("in lower case", "n > 1 <<AND|and>> n < 3"),
    second_row("** for a power", "n <<^|**>> 2 == 4"),
    second_row('as col("a.b")', '<<a.b|col("a.b")>> == 1'),
    second_row('so write col("class")', '<<class|col("class")>> == 1'),
    second_row("Type it again with plain spaces and quotes", "n <<\u2265|>=>> 2"),
    second_row("write lower(x) for x.lower()", "<<word.lower()|lower(word)>> == 'v'"),
    second_row("not `is`", "n <<is|==>> 2"),
    second_row("write it as log(x)", "log(n<<, 2|>>) > 0"),
    second_row("Compare it, as in x != 0", "n - 1<<| != 0>>"),
    Case(
        "Take an entry, as in x[0]",
        {"t.npy": np.eye(2)},
        one("from: t.npy", "where: x<<|[0]>> > 0"),
        [[1, 0]],
    ),
)
def test_advice_on_expressions(case):
    follow(case)

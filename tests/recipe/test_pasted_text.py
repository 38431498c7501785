"""A recipe that was copied from a web page has no-break spaces."""

from pathlib import Path

from tests.support.recipes import build, lists

RECIPE = """\
from: my~table.csv  # A comment
where: size > 1 and name != 'b~b'
sources:
  x:
    select: [size, {expr: "size * 2"}]
    steps:
      - scale: {add: 1}
"""


def test_no_break_spaces_are_spaces_except_within_a_name_or_a_text():
    Path("my\xa0table.csv").write_text("size,name\n1,a\n2,b\xa0b\n3,b b\n")
    pasted = RECIPE.replace(" ", "\xa0").replace("~", "\xa0")
    assert lists(build(pasted), "x") == {"all": [[4, 7]]}

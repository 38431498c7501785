"""Lists and file names as tables spell them."""

import pytest

from tests.support.media import write
from tests.support.recipes import attribute, build, lists, picture, refusal

TAGS = "from: t.csv\nsources: {y: {select: tags, steps: {multi_hot: %s}}}"


@pytest.mark.parametrize("cells", [["['b', 'a']", "['b']", "[]"], ["[b, a]", "[b]", "[]"]])
def test_a_list_that_was_saved_as_text_gives_its_items(cells):
    write("t.csv", "tags\n" + "".join(f'"{cell}"\n' for cell in cells))
    assert lists(build(TAGS % "','"), "y") == {"all": [[1, 1], [0, 1], [0, 0]]}
    assert attribute("y", "classes") == ["a", "b"]


def test_a_category_may_be_listed_only_once():
    assert "twice" in refusal(TAGS % "{separator: ',', categories: [a, b, a]}")


def test_a_number_names_the_file_that_has_zeros_before_it():
    for number in (0, 7):
        picture(f"d/{number:04}.png", number)
    write("t.csv", "id,y\n7,70\n0,5\n")
    built = build("sources: {x: d/*.png, y: {from: t.csv, select: y, join: id}}")
    assert lists(built, "y") == {"all": [5, 70]}

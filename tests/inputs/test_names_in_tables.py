"""Lists and file names as tables spell them."""

import re

import pytest

from tests.support.commands import run
from tests.support.media import image, noise, tar, write, zipped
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


def test_a_folder_within_a_class_folder_may_be_a_class_or_not():
    for name in ("a/1", "b/1", "b/more/2"):
        picture(f"d/{name}.png", 0)
    text = "from: d/**/*.png\nsources: {y: {select: %s, classes: auto}}"
    assert "'d/([^/]+)/'" in refusal(text % "folder")
    assert lists(build(text % "{pattern: 'd/([^/]+)/'}"), "y") == {"all": [0, 1, 1]}
    assert lists(build(text % "{pattern: '([^/]+)/[^/]+$'}"), "y") == {"all": [0, 1, 2]}


def test_a_zips_names_in_another_encoding_are_not_stored_garbled():
    data = zipped({"NAME/1.png": image(noise(2, 2))})
    write("a.zip", data.replace(b"NAME", "陰謀".encode("gbk")))
    assert "--metadata-encoding" in refusal("from: a.zip/*/*.png\nsources: {y: {select: folder}}")
    assert len(build("from: a.zip/*/*.png\nsources: {x: {}}")["all"]["x"]) == 1


def test_the_name_of_pandas_index_is_no_row():
    write("t.csv", ",a,a,b\n,q,r,s\nday,,,\none,1,2,3\ntwo,7,8,9\n")
    text = "from: t.csv\nsources: {x: {select: q}}\n"
    assert "second header" in refusal(text)
    format = "format: {name: csv, skip_rows: 3, names: [day, q, r, s]}"
    assert lists(build(text + format), "x") == {"all": [1, 7]}


@pytest.mark.parametrize("other", [">50K.", ">50K\N{ZERO WIDTH SPACE}"])
def test_labels_that_differ_by_accident_stop_the_build_until_they_are_merged(other):
    write("t.csv", f"n,y\n1,>50K\n5,{other}\n2,low\n")
    text = "from: t.csv\nsources: {y: {select: y, classes: auto%s}}"
    step = re.search("`(map: .*?)`", refusal(text % ""))[1]
    assert lists(build(text % f", steps: {{{step}}}"), "y") == {"all": [0, 0, 1]}


def test_members_that_later_ones_replace_are_counted():
    write("a.tar", tar({"a.txt": b"one"}, "w") + tar({"a.txt": b"two"}, "w"))
    assert "left out 1 member" in run("to-h5 x=a.tar/*.txt -o out.hdf5").stderr


def test_empty_text_among_json_numbers_is_missing():
    write("t.jsonl", '{"v": 1}\n{"v": ""}\n')
    built = build("from: t.jsonl\nsources: {v: {select: v, steps: {fill_missing: 7}}}")
    assert lists(built, "v") == {"all": [1, 7]}


def test_one_hot_stops_at_two_spellings_until_they_are_merged():
    write("t.csv", "n,c\n1,MAYBE\n2,Maybe\n7,no\n")
    text = "from: t.csv\nsources: {x: {select: [n, c], steps: [%sone_hot]}}"
    step = re.search("`(map: .*?)`", refusal(text % ""))[1].replace("COLUMN", "c")
    assert lists(build(text % f"{{{step}}}, "), "x")["all"] == [[1, 1, 0], [2, 1, 0], [7, 0, 1]]


def test_a_partition_that_is_a_code_keeps_its_zeros():
    write("t/zip=02134/month=01/a.jsonl", '{"v": 1}\n')
    built = build("from: t/*/*/*.jsonl\nsources: {z: {select: zip}, m: {select: month}}")
    assert lists(built)["all"] == {"z": ["02134"], "m": [1]}


def test_a_space_in_quotes_is_missing_among_numbers():
    write("t.csv", 'v,n\n1," "\n" "," "\n5,a\n')
    built = build(
        "from: t.csv\nsources: {v: {select: v, steps: {fill_missing: 7}}, n: {select: n}}"
    )
    assert lists(built)["all"] == {"v": [1, 7, 5], "n": [" ", " ", "a"]}

"""One name in two spellings, in joins, classes and patterns."""

import shutil
from pathlib import Path

import pytest

from tests.support.commands import run
from tests.support.recipes import attribute, build, contents, lists, picture, recipe, refusal

COMPOSED, DECOMPOSED = "cr\u00e8me", "cre\u0300me"


def joined(files, names, join="file", more=""):
    """The rows have the ages 41, 42 and so on."""
    for file in files:
        picture(file, 0)
    rows = [f"{name},{age}" for age, name in enumerate(names, 41)]
    Path("t.csv").write_text("\n".join(["file,age", *rows]))
    return f"sources: {{x: 'data/**/*', y: {{from: t.csv, select: age, join: {join}}}}}\n{more}"


@pytest.mark.parametrize(
    "folder",
    ["/home/al/data/photos/", "C:\\survey\\photos\\", "../input/photos/", "s3://b/photos/"],
)
@pytest.mark.parametrize("extension", [".png", ".PNG", ""])
def test_a_table_may_give_full_paths_from_another_machine(folder, extension):
    text = joined(
        ["data/photos/1.png", "data/photos/2.png"], [f"{folder}{n}{extension}" for n in "21"]
    )
    assert "arning" not in run(f"to-h5 {recipe(text)} -o out.hdf5").stderr
    assert lists(contents("out.hdf5"), "y") == {"all": [42, 41]}


def test_full_paths_through_another_folder_are_joined_only_on_request():
    text = joined(["data/cat/1.png", "data/dog/1.png"], ["/pets/dog/1.png", "/pets/cat/1.png"])
    assert "write `join: {column: file, moved: true}`" in refusal(text)
    moved = text.replace("join: file", "join: {column: file, moved: true}")
    assert "arning" not in run(f"to-h5 {recipe(moved)} -o out.hdf5").stderr
    assert lists(contents("out.hdf5"), "y") == {"all": [42, 41]}


@pytest.mark.parametrize("start", ["", "/data/"])
def test_the_labels_of_another_split_are_not_taken(start):
    names = [f"{start}val/images/{number}.png" for number in (1, 2)]
    files = [f"data/train/images/{number}.png" for number in (1, 2)]
    assert "in another folder" in refusal(joined(files, names))


@pytest.mark.parametrize(
    "names", [["/x/cat/1.png", "/x/dog/2.png"], ["cat/1.png", "cat/2.png"], ["1.jpg", "2.jpg"]]
)
def test_the_row_of_another_file_is_not_taken(names):
    assert "data/dog/1.png: no row" in refusal(joined(["data/dog/1.png"], names))


def test_two_full_paths_that_end_alike_are_ambiguous():
    assert "is in both" in refusal(joined(["data/1.png"], ["/a/data/1.png", "/b/data/1.png"]))


def test_a_join_passes_over_the_extensions_case_and_the_unicode_form():
    files = ["data/a.png", "data/b.PNG", f"data/{DECOMPOSED}.png"]
    found = build(joined(files, [f"{COMPOSED}.png", "b.png", "a.PNG"]))
    assert lists(found, "y") == {"all": [43, 42, 41]}


def test_a_joins_pattern_passes_over_the_unicode_form():
    join = r"{column: file, pattern: '^(\w+)-'}"
    found = build(joined([f"data/{DECOMPOSED}-1.png"], ["cre", DECOMPOSED], join))
    assert lists(found, "y") == {"all": [42]}


def test_a_row_belongs_to_the_file_that_it_spells_exactly():
    text = joined(["data/a.PNG", "data/a.png", "data/A.png"], ["a.png"], more="on_error: skip")
    picture("data/a.png", 7)
    assert build(text)["all"]["x"][:, 0, 0, 0].tolist() == [7]


@pytest.mark.parametrize("select", ["folder", r"{pattern: '(\w+)/1'}"])
def test_a_class_is_one_class_in_both_unicode_forms(select):
    for name in (f"train/{COMPOSED}", "train/th\u00e9", f"test/{DECOMPOSED}", "test/the\u0301"):
        picture(f"{name}/1.png", 0)
    found = build(f"""
        from: {{train: train/*/*, test: test/*/*}}
        sources: {{y: {{select: {select}, classes: auto}}}}
    """)
    assert lists(found, "y") == {"train": [0, 1], "test": [0, 1]}
    assert attribute("y", "classes") == [COMPOSED, "th\u00e9"]


@pytest.mark.parametrize("root", ["p", "p.zip"])
@pytest.mark.parametrize("typed", [COMPOSED, DECOMPOSED, "cr?me", "*\u00e8*"])
def test_a_path_finds_a_name_in_either_unicode_form(root, typed):
    picture(f"p/{DECOMPOSED}/1.png", 1)
    picture(f"p/{COMPOSED}/2.png", 2)
    shutil.make_archive("p", "zip", "p")
    found = build(f"sources: {{x: '{root}/{typed}/*.png'}}")
    assert sorted(found["all"]["x"][:, 0, 0, 0]) == [1, 2]


def test_a_name_that_only_its_letter_case_keeps_out_is_mentioned():
    for name in ("a/images/img_1", "a/images/IMG_2", "b/Images/img_3"):
        picture(f"p/{name}.png", 0)
    said = run("to-h5 x=p/*/images/img_*.png -o out.hdf5").stderr
    assert "p/a/images/IMG_2.png, p/b/Images, since the letter case differs" in said
    assert len(contents("out.hdf5")["all"]["x"]) == 1


def test_names_that_differ_in_case_may_belong_to_two_sources():
    for name in ("x1", "x2", "X1", "X2"):
        picture(f"{name}.png", 0)
    assert "arning" not in run("to-h5 a=x*.png b=X*.png -o out.hdf5").stderr

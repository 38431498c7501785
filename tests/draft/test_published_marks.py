"""Splits, groups and labels that show only in a flag, a name or a table beside the data."""

import json

import pandas as pd
import pytest

from tests.support.commands import error_of, run
from tests.support.drafts import drafted, refusal
from tests.support.media import write
from tests.support.recipes import picture

ROWS = range(30)


def table(suffix="csv", **columns):
    frame = pd.DataFrame({"size": [n * 7 % 30 for n in ROWS], **columns})
    text = frame.to_csv(index=False) if suffix == "csv" else json.dumps(frame.to_dict("records"))
    write(f"data/a.{suffix}", text)


def sizes(splits):
    return {split: len(rows["features"]) for split, rows in splits.items()}


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize(
    ("name", "train", "test"),
    [("training", True, False), ("train", 1, 0), ("is_test", False, True), ("isTest", "no", "yes")],
)
def test_a_flag_named_like_a_split_is_kept(suffix, name, train, test):
    table(suffix, label=["a", "b"] * 15, **{name: [train] * 11 + [test] * 19})
    text, splits = drafted()
    assert sizes(splits) == {"train": 11, "test": 19}
    assert "select: [size]" in text


@pytest.mark.parametrize(
    ("flags", "first"),
    [
        ({"test": [0, 1, 0] * 10}, "test:test=1"),
        ({"training": [1, 0, None] * 10}, "test:training=0"),
        ({"is_train": [1, 0, 0] * 10, "is_test": [0, 0, 1] * 10}, "test:is_train=0"),
    ],
)
def test_a_doubtful_flag_is_asked_about(flags, first):
    table(label=["a", "b"] * 15, **flags)
    assert f"Options: {first}" in refusal()


@pytest.mark.parametrize(
    "top",
    [
        "# Sizes\n# Version 2\n# name;size;label\n",
        "# Sizes\n# Version 2\nname;size;label\n",
        "# Sizes; by us\n\n# Version 2, of May\nname;size;label\n",
        "# Sizes; by us; in cm\n# Version 2\nname;size;label\n",
        "# Sizes\n# Version 2\n# By us\n",
    ],
)
def test_comments_do_not_hide_a_table(top):
    rows = "".join(f"n{n};{n * 7 % 30}.5;{'ab'[n % 2]}\n" for n in ROWS)
    _, splits = drafted({"a.txt": top + rows}, "data --target 2")
    values = [row[0] for each in splits.values() for row in each["features"]]
    assert sorted(values) == [n + 0.5 for n in ROWS]


def test_clips_that_share_a_stem_before_a_counter_are_offered_as_groups():
    for take in range(6):
        for clip in range(3):
            picture(f"data/cat/B_S2_{take}-cat_00{clip}_.png", take * 3 + clip)
            picture(f"data/dog/{'uvwxyz'[take]}{clip}.png", 100 + take * 3 + clip)
    assert "Options: group:name_start" in refusal()
    _, splits = drafted(place="data --pick splits=group:name_start")
    train, test = (
        {(int(image.max()) % 100 // 3, image.max() >= 100) for image in rows["features"]}
        for rows in splits.values()
    )
    assert train.isdisjoint(test)


def test_a_pick_that_another_makes_moot_is_no_error():
    write("data/a.csv", "x,label\n" + "".join(f"{n * n % 7},{n % 2}\n" for n in range(12)))
    write("data/b.csv", "x,label\n1,0\n2,1\n3,-1\n")
    result = run("init data --pick tables=a.csv --pick no_label=keep")
    assert "--pick no_label is not used" in result.stderr and "choose" not in result.stdout
    assert "no such choice" in error_of("init data --pick tables=a.csv --pick lable=none")


def mentions(train, test):
    for n in range(12):
        picture(f"data/images/{n}.png", n)
    for split, numbers in {"train": train, "test": test}.items():
        rows = "".join(f"{n}.png,{x}\n" for n in numbers for x in (1, 2))
        write(f"data/{split}_labels.csv", "filename,xmin\n" + rows)


def test_tables_that_name_each_file_several_times_give_the_splits():
    mentions(range(5), range(5, 12))
    assert "may hold labels" in refusal()
    _, splits = drafted(place="data --pick unread=ignore")
    assert sorted(image.max() for image in splits["test"]["features"]) == [*range(5, 12)]


def test_tables_that_share_a_file_are_asked_about():
    mentions(range(6), range(5, 12))
    assert "may hold published splits" in refusal()


def test_a_column_with_label_in_its_name_is_the_first_option():
    table(gold_label_en=["a", "b"] * 15, tag=["x", "y", "z"] * 10)
    assert "Options: gold_label_en, tag" in refusal()

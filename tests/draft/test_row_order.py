"""Rows that are like their neighbours, or share the start of a name, are not dealt at random."""

import numpy as np
import pandas as pd
import pytest

from tests.support.commands import error_of
from tests.support.drafts import drafted, refusal
from tests.support.media import image, npy, write

RNG = np.random.default_rng(0)
ROWS = np.arange(200)
LABELS = ROWS // 100
NOISE = RNG.normal(size=(200, 3))
WALKS = NOISE.cumsum(axis=0)


def table(values, **columns):
    frame = pd.DataFrame(values.round(4), columns=[*"abc"]).assign(**columns)
    write("data/a.csv", frame.to_csv(index=False))


def test_a_table_that_is_merely_sorted_by_its_class_is_split_at_random():
    table(NOISE + 10 * LABELS[:, None], label=LABELS)
    assert "a random split" in drafted()[0]


def test_a_counter_that_starts_anew_makes_no_rows_alike():
    table(np.stack([ROWS % 37, ROWS * 3 % 101, ROWS % 29], axis=1), label=RNG.permutation(LABELS))
    assert "time:row" not in refusal()


@pytest.mark.parametrize("as_arrays", [False, True])
def test_series_that_are_sorted_by_class_are_split_in_blocks(as_arrays):
    if as_arrays:
        write("data/x.npy", npy(WALKS.round(4)))
        write("data/y.npy", npy(LABELS))
    else:
        table(WALKS, label=LABELS)
    assert "Options: blocks:row, time:row, random" in refusal()
    test = drafted(place="data --pick splits=blocks:row")[1]["test"]
    assert test["features"].tolist() == WALKS.round(4)[ROWS % 40 >= 32].tolist()
    assert set(test["targets"].tolist()) == {0, 1}


def photographs(pixels):
    for n, each in enumerate(pixels):
        each[0, 0] = n
        write(f"data/{'ab'[n // 60]}/{n}.png", image(each.astype("uint8")))


def test_frames_are_known_by_their_pixels():
    photographs(128 + RNG.integers(-6, 7, (120, 8, 8)).cumsum(axis=0).clip(-128, 127))
    assert "Options: blocks:row, time:row, random" in refusal()
    test = drafted(place="data --pick splits=blocks:row")[1]["test"]
    assert test["features"][:, 0, 0, 0].tolist() == [n for n in range(120) if n % 24 >= 19]


def test_photographs_that_differ_are_split_at_random():
    photographs(RNG.integers(0, 256, (120, 8, 8)))
    assert "a random split" in drafted()[0]


def test_names_in_a_column_may_start_with_their_group():
    names = RNG.permutation([f"take_{n // 10}_{n % 10}.jpg" for n in ROWS])
    table(NOISE, frame=names, label=RNG.permutation(LABELS))
    option = f"group:frame={names[0].rpartition('_')[0]}..."
    assert f"Options: {option}, random" in refusal()
    splits = drafted(place=f"data --pick splits={option}")[1].values()
    train, test = ({name.split("_")[1] for name in rows["frame"].tolist()} for rows in splits)
    assert (len(train), len(test), train & test) == (16, 4, set())


def test_the_user_may_split_by_any_column():
    school, week = RNG.integers(10, size=200), RNG.permutation(ROWS) // 20
    table(NOISE, school=school, week=week, label=RNG.permutation(LABELS))
    train, test = drafted(place="data --pick splits=group:school")[1].values()
    assert not set(train["features"][:, 3]) & set(test["features"][:, 3])
    train, test = drafted(place="data --pick splits=time:week")[1].values()
    assert (set(train["features"][:, 4]), set(test["features"][:, 4])) == ({*range(8)}, {8, 9})
    assert "'group:town' is no option" in error_of("init data --pick splits=group:town")


def test_a_series_may_have_columns_of_noise():
    table(np.c_[WALKS[:, :1], NOISE[:, 1:]], label=RNG.permutation(LABELS))
    assert "Options: time:row, blocks:row, random" in refusal()


def test_the_user_may_split_by_the_order_of_any_rows():
    table(NOISE, label=RNG.permutation(LABELS))
    test = drafted(place="data --pick splits=time:row")[1]["test"]
    assert test["features"].tolist() == NOISE.round(4)[160:].tolist()


def test_dates_with_two_digits_for_the_year_may_be_in_order():
    days = [f"07/{n // 10 + 1:02}/05" for n in ROWS]
    table(NOISE, day=days, label=RNG.permutation(LABELS))
    assert "Options: time:row, group:day, random" in refusal()


def test_a_readme_may_speak_of_groups_that_the_names_do_not_show():
    photographs(RNG.integers(0, 256, (120, 8, 8)))
    write("data/README.md", "Photographs of 12 volunteers.")
    assert "README.md may describe groups" in refusal()

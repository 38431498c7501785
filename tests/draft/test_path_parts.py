"""Any part of a path can be the class or the group, and one that repeats is never passed over."""

import random

import pytest

from tests.support.commands import error_of, run
from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import write
from tests.support.recipes import attribute, picture

WORDS, SPEAKERS = ["off", "on", "up"], ["ann", "bob", "cy", "di", "ed"]


def lay_out(name_of):
    """Returns the word and the speaker of each shade."""
    takes = [(word, speaker, n) for word in WORDS for speaker in SPEAKERS for n in range(3)]
    for shade, take in enumerate(takes):
        picture(f"data/{name_of(*take)}.png", shade)
    return takes


def assert_labelled_and_grouped(picks, takes):
    found = drafted(place=f"data {picks}")[1]
    assert attribute("targets", "classes") == WORDS
    rows = sorted((pixels.max(), label) for pixels, label in rows_of(found, "features", "targets"))
    assert rows == [(shade, WORDS.index(take[0])) for shade, take in enumerate(takes)]
    train, test = ({takes[p.max()][1] for p in rows["features"]} for rows in found.values())
    assert train.isdisjoint(test)


@pytest.mark.parametrize(
    ("name_of", "label", "group"),
    [
        (lambda w, s, n: f"{w}_{s}" + f"_{n}" * (n > 0), "name_part_1", "name_part_2"),
        (lambda w, s, n: "x-" * n + f"{w}-{s}", "name_part_2_from_end", "name_part_1_from_end"),
        (lambda w, s, n: f"{SPEAKERS.index(s)}{w}{n}", "name_run_2", "name_run_1"),
        (lambda w, s, n: f"{s}.{w}.{n}", "name_part_2", "name_start"),
        (lambda w, s, n: f"{w}/{s}/{n}", "folder", "folder_name"),
    ],
)
def test_a_class_and_a_speaker_are_offered_wherever_they_lie(name_of, label, group):
    takes = lay_out(name_of)
    assert f"`group:{group}` has " in refusal(f"data --pick label={label}")
    assert_labelled_and_grouped(f"--pick label={label} --pick splits=group:{group}", takes)


def test_a_pattern_takes_a_part_that_no_mark_sets_off():
    takes = lay_out(lambda word, speaker, n: f"{speaker[0]}{word}{n}")
    assert_labelled_and_grouped("--pick label=^.([a-z]+) --pick splits=group:^(.)", takes)
    assert "is no option" in error_of("init data --pick label=^(z)")
    assert "is not a regular expression" in error_of("init data --pick label=^(z")


def test_there_may_be_as_many_speakers_as_classes():
    for shade in range(50):
        picture(f"data/{'abcde'[shade % 5]}/{SPEAKERS[shade // 10]}_{shade}.png", shade)
    assert "has ann, bob, cy" in refusal()


def test_names_that_only_repeat_their_folders_need_no_question():
    rng = random.Random(0)
    for shade in range(30):
        kind = ["cat", "dog", "hen"][shade % 3]
        name = f"{'bird' if kind == 'hen' else 'pet'}_{rng.randrange(10**6)}"
        picture(f"data/{kind}/{name}.png", shade)
    assert len(rows_of(drafted()[1], "targets")) == 30


def test_copies_that_roboflow_made_of_one_picture_stay_together():
    rng = random.Random(0)
    for shade in range(30):
        picture(f"data/{'ab'[shade // 15]}/p{shade // 3}_jpg.rf.{rng.getrandbits(64):x}.png", shade)
    found = drafted(place="data --pick splits=group:name_start")[1]
    train, test = ({pixels.max() // 3 for pixels in rows["features"]} for rows in found.values())
    assert train.isdisjoint(test)


def test_a_name_that_each_split_has_once_may_be_the_class():
    for shade in range(12):
        picture(f"data/{['train', 'test'][shade // 6]}/s{shade % 6}.png", shade)
    found = drafted(place="data --pick label=name")[1]
    assert found["test"]["targets"].tolist() == [*range(6)]


def test_folders_named_for_how_files_were_made_may_be_no_classes():
    for shade in range(20):
        picture(f"data/{['raw', 'resized'][shade % 2]}/{shade}.png", shade)
    assert "Options: folder, none" in refusal()


def test_a_table_of_flags_overrules_words_in_names():
    names = [f"{['armas', 'knife'][n % 2]}{n}.png" for n in range(8)]
    for split, start in (("train", 0), ("test", 8)):
        for n, name in enumerate(names):
            picture(f"data/{split}/{name}", start + n)
        lines = (f"{name}, {n // 4}, {1 - n // 4}\n" for n, name in enumerate(names))
        write(f"data/{split}/_classes.csv", "filename, knife, pistol\n" + "".join(lines))
    for pixels, flags in rows_of(drafted()[1], "features", "targets"):
        assert flags.tolist() == [pixels.max() % 8 // 4, 1 - pixels.max() % 8 // 4]


def test_a_table_of_categories_beside_class_folders_is_a_question():
    for n in range(18):
        picture(f"data/{['cat', 'dog'][n % 2]}/{n}.png", n)
    write("data/notes.csv", "file,mood\n" + "".join(f"{n}.png,{'abc'[n % 3]}\n" for n in range(18)))
    assert "Options: mood, folder, none" in refusal()
    for option, classes in (("mood", 3), ("folder", 2)):
        found = drafted(place=f"data --pick label={option} --pick splits=random")[1]
        rows = rows_of(found, "features", "targets")
        assert all(label == pixels.max() % classes for pixels, label in rows)


def test_each_table_of_measurements_may_be_a_class():
    rng = random.Random(0)
    for name in ("running", "walking"):
        write(f"data/{name}.csv", "a,b\n" + "".join(f"{rng.random()},0.5\n" for _ in range(10)))
    picks = "--pick tables=all --pick class_in=name_start --pick splits=random"
    assert "choose" not in run(f"init data {picks}").stdout
    assert len(rows_of(drafted(place=f"data {picks}")[1], "targets")) == 20
    assert attribute("targets", "classes") == ["running", "walking"]


def test_a_test_folder_beside_the_class_folders_is_no_class():
    for shade in range(18):
        picture(f"data/{['down', 'up', 'TESTS'][shade % 3]}/{shade}.png", shade)
    found = drafted(place="data --pick test=TESTS")[1]
    assert [pixels.max() for pixels in found["test"]["features"]] == [*range(2, 18, 3)]
    assert "targets" not in found["test"] and attribute("targets", "classes") == ["down", "up"]


def test_a_pattern_labels_the_splits_whose_names_have_it():
    for shade in range(12):
        picture(f"data/train/{SPEAKERS[shade % 3]}_{shade % 2}_{shade}.png", shade)
        picture(f"data/test/{shade}.png", 100 + shade)
    found = drafted(place="data --pick label=_(.)_")[1]
    rows = rows_of({"": found["train"]}, "features", "targets")
    assert all(label == pixels.max() % 2 for pixels, label in rows)
    assert len(rows) == 12 and "targets" not in found["test"]


@pytest.mark.parametrize("answer", ["merge", "drop"])
def test_misspelled_folders_of_a_held_out_split(answer):
    for at, name in enumerate(
        ["train/Apple", "train/strawberries", "test/apple", "test/stawberries"]
    ):
        picture(f"data/{name}/{at}.png", at)
    assert "apple as Apple, stawberries as strawberries" in refusal()
    test = drafted(place=f"data --pick label=folder --pick labels_test={answer}")[1]["test"]
    assert attribute("targets", "classes") == ["Apple", "strawberries"]
    assert test["targets"].tolist() == [0, 1] if answer == "merge" else "targets" not in test


def test_one_of_two_takes_may_be_for_testing():
    for shade in range(10):
        picture(f"data/{SPEAKERS[shade // 2]}_{shade % 2 + 1}.png", shade)
    assert "test:name_part_2=2" in refusal()
    for pick in ("test:name_part_2=2", "test:_(.)=2"):
        test = drafted(place=f"data --pick splits={pick}")[1]["test"]
        assert [pixels.max() for pixels in test["features"]] == [1, 3, 5, 7, 9]


def test_a_folder_may_name_both_the_split_and_the_class():
    for shade in range(24):
        picture(f"data/{['train', 'test'][shade // 12]}_{'amx'[shade % 3]}/{shade}.png", shade)
    assert "`folder_end` has a, m, x" in refusal()
    test = drafted(place="data --pick label=folder_end")[1]["test"]
    rows = sorted((row.max(), label) for row, label in rows_of({"": test}, "features", "targets"))
    assert rows == [(shade, shade % 3) for shade in range(12, 24)]

"""Which files are the dataset, and whether they are for training at all."""

import json

import numpy as np
import pandas as pd
from PIL import Image

from tests.support.commands import error_of
from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import image, write
from tests.support.recipes import picture

RNG = np.random.default_rng(0)


def table(rows):
    return pd.DataFrame({"x": RNG.normal(size=rows).round(3), "label": RNG.integers(2, size=rows)})


def test_a_lone_test_set_can_stay_whole():
    write("data/test.csv", table(30).to_csv(index=False))
    assert "Options: whole:test, random" in refusal()
    found = drafted(place="data --pick splits=whole:test")[1]
    assert {split: len(rows["targets"]) for split, rows in found.items()} == {"test": 30}


def test_several_options_can_be_taken_together():
    for name, rows in (("red", 10), ("white", 20), ("rose", 40)):
        write(f"data/{name}.csv", table(rows).to_csv(index=False))
    picks = "--pick tables=red.csv,rose.csv --pick label=label --pick splits=random"
    assert len(rows_of(drafted(place=f"data {picks}")[1], "targets")) == 50


def test_a_few_figures_do_not_hide_tables_that_come_in_splits():
    for n in range(12):
        picture(f"data/guide/{n}.png", n)
    for split in ("train", "test"):
        write(f"data/{split}.csv", table(300).to_csv(index=False))
    assert "Options: csv, image" in refusal()
    assert len(drafted(place="data --pick data=csv")[1]["test"]["targets"]) == 300


def test_arrays_of_other_datasets_are_not_added_to_a_split():
    write("data/readme.txt", "")
    for at, name in enumerate(["train_cats", "test_cats", "test_signs"]):
        split = name.partition("_")[0]
        arrays = {f"{split}_x": np.full((4, 3), at), f"{split}_y": np.arange(4)}
        np.savez(f"data/{name}.npz", **arrays)
    assert "Options: cats, signs, all" in refusal()
    found = drafted(place="data --pick files=cats")[1]
    assert [row.max() for row, _ in rows_of(found, "features", "targets")] == [0] * 4 + [1] * 4


def test_each_json_list_may_be_one_example():
    for n in range(24):
        write(f"data/{'ab'[n % 2]}/{n}.json", json.dumps([[n, 1], [n, 2], [n, 3]]))
    assert "Is each JSON file one example" in refusal()
    picks = "--pick orient=lines --pick tables=all --pick class_in=folder --pick splits=random"
    assert len(rows_of(drafted(place=f"data {picks}")[1], "targets")) == 24


def test_images_like_their_neighbours_are_found_in_a_later_folder():
    scenes = RNG.integers(200, size=(25, 8, 8))
    for n in range(100):
        write(f"data/a/{n}.png", image(RNG.integers(255, size=(8, 8), dtype="u1")))
        write(f"data/b/{n}.png", image(np.uint8(scenes[n // 4] + RNG.integers(9, size=(8, 8)))))
    assert "Options: blocks:row, time:row, random" in refusal()


def test_an_example_may_take_several_lines():
    write("data/a.raw", "".join(f"I like it {n} times\nit{n}\n{n % 3 - 1}\n" for n in range(40)))
    assert "may take 3 lines" in refusal()


def test_numbered_images_beside_their_masks_are_no_classes():
    for at, folder in enumerate(["actual_images", "inpainted_images", "masks"]):
        for n in range(10):
            picture(f"data/{folder}/{n}.png", 10 * at + n)
    assert "is its class?" in refusal()


def test_shuffled_row_numbers_are_no_feature():
    rows = table(120)
    rows.insert(0, "name", RNG.permutation(120) + 1)
    write("data/a.csv", rows.to_csv(index=False))
    assert sorted(row for ((row,),) in rows_of(drafted()[1], "features")) == sorted(rows.x)


def test_masks_with_a_reversed_palette_are_not_inverted():
    for n in range(12):
        lesion = np.arange(16).reshape(4, 4) <= n
        write(f"data/images/{n}.png", image(np.full((4, 4), n, "u1")))
        path = write(f"data/masks/{n}.png", image(np.uint8(lesion) * 255))
        if n % 5 == 4:
            mask = Image.fromarray(np.uint8(~lesion) * 255).convert("P")
            mask.putpalette([255 - shade for shade in range(256) for _ in "rgb"])
            mask.save(path)
    rows = rows_of(drafted()[1], "features", "masks")
    assert sorted((row.max(), mask.sum()) for row, mask in rows) == [(n, n + 1) for n in range(12)]
    write("plain.yaml", "sources: {masks: {from: data/masks/*.png, kind: mask}}")
    assert "its index 0 is #ffffff, but #000000" in error_of("to-h5 plain.yaml")


def test_a_stray_picture_does_not_make_examples_of_the_masks():
    picture("data/demo/sample.png", 99)
    for n in range(12):
        picture(f"data/imgs/{n}.png", n)
        write(f"data/masks/{n}.png", image(np.eye(4, 6, dtype="u1")))
    assert len(rows_of(drafted()[1], "features", "masks")) == 12


def test_lines_that_are_sorted_by_their_label():
    lines = [f"{n // 2000} a review that goes on{' and on' * (n % 9)}\n" for n in range(4000)]
    write("data/a.txt", "".join(lines))
    assert "start with 0, 1" in refusal()


def test_other_corpora_beside_the_chosen_lines_are_a_question():
    for name, lines in (("input", 40), ("labels", 40), ("other_input", 25)):
        write(f"data/{name}.txt", "".join(f"{name}{n % 2}\n" for n in range(lines)))
    assert "other_input.txt may hold further data" in refusal()


def test_a_file_with_a_line_for_each_example_may_hold_labels():
    for n in range(6):
        picture(f"data/{n}.png", n)
    write("data/desc", "1 2\n" * 6)
    assert "data/desc may hold labels" in refusal()


def test_a_score_beside_pairs_of_short_sentences_may_be_another_label():
    first, second = ([f"a man sees {n} dogs" for n in RNG.integers(70, size=300)] for _ in "ab")
    write("data/a.csv", table(300).assign(first=first, second=second).to_csv(index=False))
    assert "x may be further labels" in refusal()


def test_a_target_beside_a_gold_label_may_be_what_a_text_is_about():
    rows = table(60).rename(columns={"label": "label_gold"}).assign(target=[*"abc"] * 20)
    write("data/a.csv", rows.to_csv(index=False))
    assert "Which column is the label?" in refusal()


def test_shared_sentences_are_found_under_any_name_although_train_repeats_them():
    rows = table(100).assign(
        sentence=[f"this is review number {n // 2} of all so far" for n in range(100)]
    )
    write("data/train.csv", rows[["sentence", "label"]][:80].to_csv(index=False))
    write("data/test.csv", rows[["sentence", "label"]][60:].to_csv(index=False))
    assert "20 rows of test are in train too, by their sentence" in refusal()


def test_a_row_that_sums_up_others_by_chance_can_be_kept():
    lines = ["first,1,0", "second,2,1", "Total cases rise,3,0", "fourth,5,1", "fifth,9,0"]
    write("data/a.csv", "\n".join(["text,x,label", *lines]))
    assert "seem to sum up others" in refusal()
    assert len(rows_of(drafted(place="data --pick subtotals=keep")[1], "targets")) == 5

"""Splits, labels, groups and time are kept, or else the user is asked."""

import io
import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

from tests.support.commands import DATAPREP, error_of, run
from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import image, npy, write
from tests.support.recipes import attribute, build, picture
from tests.support.table_files import xlsx

DRAW = np.random.default_rng(0)
ROWS = np.arange(120)
SIZES = DRAW.normal(size=120).round(3)
DAYS = pd.date_range("2023-01-01", periods=120)


def table(**columns):
    write("data/a.csv", pd.DataFrame(columns).to_csv(index=False))


def shades(found):
    return {split: {int(each.max()) for each in rows["features"]} for split, rows in found.items()}


def two_labels():
    table(size=SIZES, churn=ROWS % 2, species=np.array(["a", "b", "c"])[ROWS % 3])


def test_a_draft_with_a_choice_builds_once_it_is_settled_either_way():
    two_labels()
    assert "Options: churn, species, size, none" in refusal()
    text = Path("draft.yaml").read_text()
    build(text[text.index("\nfrom:") :])
    assert attribute("targets", "classes") == ["0", "1"]
    drafted(place="data --pick label=species --pick outcomes=features")
    assert attribute("targets", "classes") == ["a", "b", "c"]


def test_a_wrong_pick_is_refused():
    two_labels()
    assert "Did you mean 'species'" in error_of("init data --pick label=specis")
    assert "Its choices are: label" in error_of("init data --pick lable=species")


def on_a_terminal(typed):
    """The draft, and what the terminal showed."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.PIPE}
    done = subprocess.run([*DATAPREP, "init", "data"], check=True, text=True, timeout=60, **streams)
    shown = os.read(keyboard, 10_000)
    os.close(keyboard)
    os.close(terminal)
    return done.stdout, shown


def test_on_a_terminal_the_user_is_asked():
    two_labels()
    text, shown = on_a_terminal(b"2\n1\n1\n")
    assert b"2. species" in shown
    build(text)
    assert attribute("targets", "classes") == ["a", "b", "c"]


def in_another_encoding():
    towns = np.array(["Malmö", "Umeå", "Luleå", "Gävle", "Växjö"])[DRAW.integers(5, size=120)]
    frame = pd.DataFrame({"size": SIZES, "town": towns, "label": ROWS % 2})
    write("data/a.csv", frame.to_csv(index=False).encode("cp1252"))


def test_one_doubt_brings_up_what_was_assumed():
    in_another_encoding()
    message = refusal()
    assert all(f"\n{topic}: " in message for topic in ("encoding", "label", "outcomes", "splits"))
    assert len(rows_of(drafted(place="data --pick encoding=cp1252")[1], "targets")) == 120


def test_an_overturned_assumption_makes_the_draft_again():
    in_another_encoding()
    found = build(on_a_terminal(b"1\n1\ntown\ngroup:town\n")[0])
    assert set(found["train"]["town"]).isdisjoint(found["test"]["town"])
    assert found["train"]["features"].shape[1:] == (1,)


def test_any_value_of_any_column_may_mark_the_test_set():
    flags = DRAW.integers(2, size=120)
    table(batch=flags, size=SIZES, label=ROWS % 2)
    test = drafted(place="data --pick splits=test:batch=1 --pick outcomes=batch")[1]["test"]
    assert test["features"].ravel().tolist() == SIZES[flags == 1].tolist()


def test_one_example_is_described():
    for n in range(10):
        picture(f"data/{['cat', 'dog'][n % 2]}/{n}.png", n, (6, 4))
    told = run("init data").stderr
    assert "features: uint8 [3, 4, 6]" in told and "2 classes: cat, dog" in told
    assert "train (8), test (2)" in told


def test_a_column_of_splits_is_kept_and_is_neither_label_nor_feature():
    usage = ["Training"] * 100 + ["PublicTest"] * 12 + ["PrivateTest"] * 8
    table(emotion=ROWS % 7, size=SIZES, Usage=usage)
    found = drafted()[1]
    assert found["train"]["targets"].tolist() == (ROWS % 7)[:100].tolist()
    assert found["public_test"]["features"].ravel().tolist() == SIZES[100:112].tolist()
    assert len(found["private_test"]["targets"]) == 8


def test_a_column_of_folds_is_a_choice():
    table(size=SIZES, fold=ROWS % 3, label=ROWS % 2)
    assert "test:fold=2, test:fold=1, test:fold=0, random" in refusal()
    found = drafted(place="data --pick splits=test:fold=1")[1]
    assert found["test"]["features"].ravel().tolist() == SIZES[1::3].tolist()


@pytest.mark.parametrize("name", ["patient_id", "Subject"])
def test_a_patients_rows_stay_together_and_the_id_is_no_feature(name):
    table(**{name: ROWS % 24}, size=SIZES, label=ROWS % 2)
    train, test = drafted()[1].values()
    assert set(train[name]).isdisjoint(test[name]) and train["features"].shape[1] == 1


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%d/%m/%Y"])
@pytest.mark.parametrize(
    ("order", "pick"),
    [(ROWS, ""), (ROWS[::-1], ""), (DRAW.permutation(120), "--pick splits=time:day")],
)
def test_the_last_days_are_held_out(pattern, order, pick):
    table(day=DAYS.strftime(pattern)[order], size=SIZES, sales=order + 0.5)
    found = drafted(place=f"data {pick}")[1]
    assert sorted(found["test"]["targets"]) == (ROWS[96:] + 0.5).tolist()


def test_dates_that_rise_together_leave_no_choice():
    table(sown=DAYS, cut=DAYS + pd.Timedelta(days=90), size=SIZES)
    assert drafted()[1]["test"]["features"].ravel().tolist() == SIZES[96:].tolist()


def test_time_or_groups_is_a_choice():
    table(day=DAYS, store_id=ROWS % 6, size=SIZES, sales=SIZES[::-1])
    assert "Options: time:day, group:store_id, random" in refusal()


def test_a_record_number_is_no_feature():
    table(case=1001 + 2 * ROWS, size=SIZES, label=ROWS // 60)
    assert drafted()[1]["train"]["features"].shape[1] == 1


@pytest.mark.parametrize(
    ("name", "pick"),
    [
        ("{label}/patient{group:02}_slice{n}", ""),
        ("{label}/clip_{group}/{n}", ""),
        ("subject{group}/{n}", ""),
        ("{label}/X{group}Q_{n}", "--pick splits=group:name_start"),
    ],
)
def test_the_images_of_one_group_stay_together(name, pick):
    for group in range(10):
        for n in range(3):
            path = f"data/{name.format(label='ab'[group % 2], group=group, n=n)}.png"
            write(path, image(np.array([[n, 9 + group]], np.uint8)))
    train, test = shades(drafted(place=f"data {pick}")[1]).values()
    assert len(test) == 2 and train.isdisjoint(test)


@pytest.mark.parametrize("column", ["patient", "part"])
def test_a_table_beside_the_images_gives_groups_or_splits(column):
    for n in range(20):
        write(f"data/images/{n}.png", image(np.array([[n % 2, 9 + n // 2]], np.uint8)))
    groups = ROWS[:20] // 2
    marks = groups if column == "patient" else np.where(groups < 8, "train", "test")
    table(file=[f"{n}.png" for n in range(20)], **{column: marks}, dx=["a", "b"] * 10)
    train, test = shades(drafted(place="data --pick label=dx")[1]).values()
    assert len(test) == 2 and train.isdisjoint(test)
    assert column == "patient" or test == {17, 18}


def test_a_column_for_each_class_in_each_splits_folder():
    for split, first in [("train", 0), ("test", 3)]:
        lines = ["filename, apple, pear, plum"]
        for n in range(first, first + 3):
            picture(f"data/{split}/{n}.png", n)
            lines.append(", ".join([f"{n}.png", *(str(int(n % 3 == c)) for c in range(3))]))
        write(f"data/{split}/_classes.csv", "\n".join(lines))
    assert [rows["targets"].tolist() for rows in drafted()[1].values()] == [np.eye(3).tolist()] * 2


def test_splits_within_class_folders():
    for n, folder in enumerate(["cat/train", "cat/test", "dog/train", "dog/test"]):
        picture(f"data/{folder}/1.png", n)
    assert shades(drafted()[1]) == {"train": {0, 2}, "test": {1, 3}}
    assert attribute("targets", "classes") == ["cat", "dog"]


def test_one_set_in_two_sizes_is_a_choice():
    for side in (4, 8):
        for n, folder in enumerate(["train/a", "train/b", "test/a", "test/b"]):
            picture(f"data/x{side}/{folder}/1.png", n, (side, side))
    assert "Options: x4, x8, all" in refusal()
    found = drafted(place="data --pick folder=x8")[1]
    assert found["test"]["features"].shape == (2, 3, 8, 8) and shades(found)["test"] == {2, 3}


@pytest.mark.parametrize(("name", "holds"), [("splits.pkl", "splits"), ("labels.bin", "labels")])
def test_a_file_that_may_hold_splits_or_labels_is_not_passed_over(name, holds):
    for n in range(10):
        picture(f"data/{n}.png", n)
    write(f"data/{name}", b"?")
    assert f"data/{name} may hold" in (message := refusal()) and holds in message
    assert len(rows_of(drafted(place="data --pick unread=ignore")[1], "features")) == 10


def test_further_masks_of_an_image_are_a_choice():
    for n in (1, 2, 3):
        picture(f"data/{n}.png", n)
        write(f"data/{n}_mask.png", image(np.eye(4, 6, dtype=np.uint8)))
    write("data/2_mask_1.png", image(np.eye(4, 6, 2, dtype=np.uint8)))
    assert "2_mask_1.png" in refusal()
    assert shades(drafted(place="data --pick masks=skip")[1]) == {"all": {1, 3}}


def test_the_shades_of_soft_edges_are_no_labels():
    ramp = np.linspace(0, 255, 24).astype(np.uint8).reshape(4, 6)
    for n in (1, 2):
        picture(f"data/images/{n}.png", n)
        write(f"data/masks/{n}.png", image(ramp))
    text, found = drafted()
    assert "kind: mask" not in text and found["all"]["masks"][0, 0].tolist() == ramp.tolist()


def test_a_stop_of_the_build_becomes_a_choice_among_its_settings():
    tiff = io.BytesIO()
    tifffile.imwrite(tiff, np.full((4, 4), 5, np.uint8), photometric="miniswhite")
    write("data/1.tif", tiff.getvalue())
    assert "Options: invert, keep" in refusal()
    found = drafted(place="data --pick white_at_zero=invert")[1]
    assert shades(found) == {"all": {250}}


def test_drawings_in_transparency_alone_are_not_lost():
    drawing = np.zeros((4, 6, 4), np.uint8)
    drawing[1, :, 3] = 255
    write("data/drawing/1.png", image(drawing))
    picture("data/photo/1.png", 9)
    found = drafted(place="data --pick mode=rgba")[1]
    assert found["all"]["features"][0, 3].tolist() == drawing[..., 3].tolist()


def test_a_rare_file_that_is_cut_short_is_skipped():
    for n in range(12):
        whole = image(DRAW.integers(0, 256, (32, 32), np.uint8))
        write(f"data/{n}.png", whole[:500] if n == 7 else whole)
    text, found = drafted()
    assert "7.png" in text and len(rows_of(found, "features")) == 11


def test_notes_around_a_table_are_left_out():
    above = [["Log"], ["by", None, None, "us"], ["do", "not", None, "edit"]]
    rows = [[f"p{n}", n + 0.5, n * n, "ab"[n % 2]] for n in range(6)]
    sheet = xlsx(
        [*above, ["plot", "x", "z", "label"], *rows, ["End"], [None, "of it"], [None, None, "all"]]
    )
    found = drafted({"a.xlsx": sheet})[1]["all"]
    assert found["features"].tolist() == [row[1:3] for row in rows]


def test_numbers_in_text_files_beside_a_description():
    rows = np.column_stack([1 + ROWS[:12] % 2, SIZES[:24].reshape(12, 2)])
    write("data/Wave.txt", "Made up for a test.\n")
    for split in ("TRAIN", "TEST"):
        np.savetxt(f"data/Wave_{split}.txt", rows + np.array([0, split == "TEST", 0]))
    found = drafted()[1]["train"]
    assert found["features"].tolist() == rows[:, 1:].tolist()
    assert found["targets"].tolist() == [0, 1] * 6


def test_a_step_that_a_stop_names_is_added_each_time():
    rows = "".join(f"{n}.5,{['large', 'small'][n % 2]}@\n" for n in range(6))
    files = {"train.csv": rows.replace("@", ""), "test.csv": rows.replace("@", ".")}
    files = {name: f"x,label\n{text}" for name, text in files.items()}
    found = drafted(files, "data --pick map=add --pick map_2=add")[1]
    assert found["test"]["targets"].tolist() == found["train"]["targets"].tolist() == [0, 1] * 3


def test_many_tables_may_each_be_a_group():
    for n in range(15):
        write(f"data/walk_{n}.csv", "x,z\n" + "".join(f"{n}.5,0.{k}\n" for k in range(4)))
    assert "group:file, random" in refusal()
    train, test = drafted(place="data --pick label=none --pick splits=group:file")[1].values()
    assert set(train["features"][:, 0]).isdisjoint(test["features"][:, 0])


def test_several_folders_of_texts_and_labels_are_a_choice():
    for task in ("irony", "hate"):
        for split in ("train", "test"):
            write(
                f"data/{task}/{split}_text.txt", "".join(f"{task} {split} {n}\n" for n in "abcdef")
            )
            write(f"data/{task}/{split}_labels.txt", "no\nyes\n" * 3)
    assert "Options: hate, irony, all" in refusal()
    test = drafted(place="data --pick folder=irony")[1]["test"]
    assert (test["features"][1], test["targets"].tolist()) == ("irony test b", [0, 1] * 3)


@pytest.mark.parametrize("names", [None, ["text", "label"]])
def test_keys_of_a_json_document_are_its_splits(names):
    rows = {"train": [["hi", "a"], ["so", "b"]], "val": [["no", "b"]], "test": [["oh", "a"]]}
    if names:
        rows = {key: [dict(zip(names, row, strict=True)) for row in rows[key]] for key in rows}
    write("data/a.json", json.dumps(rows))
    found = drafted(place=f"data --target {'label' if names else 1}")[1]
    texts = {split: each["text" if names else "features"].tolist() for split, each in found.items()}
    assert texts == {"train": ["hi", "so"], "valid": ["no"], "test": ["oh"]}
    assert found["valid"]["targets"].tolist() == [1]
    write("data/a.json", json.dumps(rows | {"hard_test": rows["test"]}))
    assert "the key hard_test may hold published splits" in refusal()


def test_a_serial_number_without_a_header_is_no_feature():
    numbers = DRAW.permutation(120) * 7 + 1_000_000
    write("data/a.csv", "".join(f"{n},{x},{n % 2}\n" for n, x in zip(numbers, SIZES, strict=True)))
    assert drafted()[1]["train"]["features"].shape[1] == 1


def test_labels_after_a_space_on_each_line():
    for n in range(4):
        picture(f"data/images/{n}.png", n)
    found = drafted(
        {"list.txt": "".join(f"images/{n}.png  {'ab'[n // 2]}\n" for n in (3, 0, 2, 1))}
    )
    assert found[1]["all"]["targets"].tolist() == [0, 0, 1, 1]


def test_a_png_beside_each_jpeg_is_its_mask_and_the_folders_stay_classes():
    for n, folder in enumerate(["crack", "crack", "dent", "dent"], 1):
        picture(f"data/{folder}/{n}.jpg", 0)
        write(f"data/{folder}/{n}.png", image(n * np.eye(4, 6, dtype=np.uint8)))
    rows = rows_of(drafted()[1], "masks", "targets")
    assert [(mask.max(), label) for mask, label in rows] == [(1, 0), (2, 0), (3, 1), (4, 1)]


@pytest.mark.parametrize(("format", "shape"), [("npy_file", (4, 2, 3)), ("npy", (8, 3))])
def test_numbered_arrays_may_be_examples_or_parts(format, shape):
    for n in range(4):
        write(f"data/{n}.npy", npy(np.full((2, 3), n)))
    assert "Options: npy_file, npy" in refusal()
    assert drafted(place=f"data --pick format={format}")[1]["all"]["features"].shape == shape


def test_each_unnamed_array_of_an_npz_is_an_example():
    np.savez("a.npz", *(np.arange(n) for n in range(1, 6)))
    found = drafted(place="a.npz")[1]["all"]
    assert [row.tolist() for row in found["features"]] == [list(range(n)) for n in range(1, 6)]


def test_a_split_named_after_a_dot():
    found = drafted({"a.train.csv": "x,label\n1.5,0\n2.5,1\n", "a.dev.csv": "x,label\n3.5,1\n"})[1]
    assert found["valid"]["features"].tolist() == [[3.5]]


def test_splits_with_unlike_names_and_one_that_cannot_be_read():
    write("data/old_train.npy", npy(np.zeros((3, 2))))
    write("data/new_dev.npy", npy(np.ones((2, 2))))
    write("data/new_test.bin", b"?")
    assert "data/new_test.bin may hold further splits" in refusal()
    assert shades(drafted(place="data --pick unread=ignore")[1]) == {"train": {0}, "valid": {1}}


def test_a_score_beside_sentences_may_be_the_label():
    table(comment=[f"this is the comment with number {n}" for n in ROWS], rude=SIZES)
    assert "Options: rude, comment, none" in refusal()
    assert sorted(rows_of(drafted(place="data --pick label=rude")[1], "targets")) == [
        (size,) for size in sorted(SIZES)
    ]


def test_a_noisy_series_below_a_header_of_numbers():
    noise = np.random.default_rng(1).normal(size=(3, 120))
    series = (4 * np.sin(ROWS / 9) + noise / 1.5).round(3)
    table(**dict(zip(["7738", "7675", "7174"], series, strict=True)))
    assert "Is the first row a header?" in refusal()
    found = drafted(place="data --pick header=true --pick label=none --pick splits=time:row")[1]
    np.testing.assert_allclose(found["test"]["features"], series.T[96:])


def test_folders_of_one_file_may_be_no_classes():
    for name in ("bern", "bonn", "graz", "jena", "ulm"):
        picture(f"data/{name}/view.png", len(name))
    assert "Options: folder, none" in refusal()


def test_folders_within_folders_may_be_the_classes():
    for n in range(12):
        picture(f"data/{['Greek', 'Latin'][n // 6]}/letter{n // 3 % 2}/{n}.png", n)
    assert "Options: folder, subfolder, inner_folder, none" in refusal()
    rows = rows_of(drafted(place="data --pick label=subfolder")[1], "features", "targets")
    assert sorted((row.max(), label) for row, label in rows) == [(n, n // 3) for n in range(12)]


def test_a_readme_may_describe_the_splits():
    table(size=SIZES, label=ROWS % 2)
    write("data/README.md", "The last 20 rows are the test set.")
    assert "data/README.md may describe published splits" in refusal()


def test_tables_may_have_their_classes_in_their_names():
    for name in ("worn_1", "worn_2", "new_1", "new_2"):
        write(f"data/{name}.csv", "x,z\n1.5,2.5\n")
    assert "`name_start` has new, worn" in refusal()


def test_a_test_file_with_other_labels():
    write("data/train.conll", "a B\nb I\n\n" * 3)
    write("data/test.conll", "".join(f"a B,{n}\nb I\n\n" for n in range(10)))
    assert "a held-out split are in no row of train" in refusal()


def test_most_columns_are_not_dropped_silently():
    for name, width in (("train", 15), ("test", 3)):
        rows = pd.DataFrame(SIZES[: 4 * width].reshape(4, -1)).add_prefix("v")
        write(f"data/{name}.csv", rows.to_csv(index=False))
    assert "are not in every split" in refusal("data --pick label=none")


def test_predicted_boxes_beside_the_true_ones():
    picture("data/images/1.png", 1, (8, 8))
    for name, width in (("detected", 2), ("true", 3)):
        document = {
            "images": [{"id": 1, "file_name": "1.png", "width": 8, "height": 8}],
            "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, width, 1]}],
            "categories": [{"id": 1, "name": "cat"}],
        }
        write(f"data/{name}.json", json.dumps(document))
    assert "Options: detected.json, true.json" in refusal()
    assert "is no option" in error_of("init data --pick boxes=true.json,detected.json")
    assert drafted(place="data --pick boxes=true.json")[1]["all"]["boxes"][0].max() == 3


def test_masks_in_many_folders_beside_a_cover_picture():
    for n, folder in enumerate(["blow", "crack", "dent", "fray", "free", ""], 1):
        picture(Path("data", folder, f"{n}.jpg"), 0)
        write(Path("data", folder, f"{n}.png"), image(n * np.eye(4, 6, dtype=np.uint8)))
    assert "Are the folders classes?" in refusal()
    rows = rows_of(drafted(place="data --pick label=folder")[1], "masks", "targets")
    assert [(mask.max(), label) for mask, label in rows] == [(n + 1, n) for n in range(5)]


def test_folders_with_a_view_of_each_example_may_be_no_classes():
    for n in range(5):
        picture(f"data/original/a{n}.png", n)
        picture(f"data/edges/a{n}_edges.png", n + 9)
    assert "Options: folder, name_part_1, none" in refusal()


@pytest.mark.parametrize(("topic", "classes"), [("case", ["hAd", "had"]), ("no_label", [-1, 0])])
def test_classes_that_look_like_slips_can_be_kept(topic, classes):
    table(size=SIZES, label=classes * 60)
    assert "Options: keep" in refusal()
    drafted(place=f"data --pick {topic}=keep")
    assert attribute("targets", "classes") == list(map(str, classes))


def test_tables_without_a_suffix():
    found = drafted(
        {"a_TRAIN": "x,label\n" + "1.5,0\n2.5,1\n" * 6, "a_TEST": "x,label\n" + "3.5,1\n" * 12}
    )[1]
    assert found["test"]["features"].tolist() == [[3.5]] * 12


def test_y_beside_x_may_be_a_coordinate():
    table(x=SIZES, y=SIZES[::-1], angle=np.roll(SIZES, 7))
    assert "Options: y, angle, x, none" in refusal()


def test_names_are_offered_as_groups_beside_folders():
    for n in range(25):
        picture(f"data/take{n // 5}/{'abcde'[n % 5]}-{n}.png", n)
    assert "group:folder, group:name_start" in refusal("data --pick label=none")


CODES = [f"C{n}O" for n in ROWS]


@pytest.mark.parametrize(
    ("columns", "first"),
    [
        ({"a": SIZES, "gold_label_en": SIZES[::-1], "b": SIZES**2}, "gold_label_en"),
        ({"a": SIZES, "passes": np.array(["yes", "no"])[ROWS % 2], "b": SIZES**2}, "passes"),
        ({"formula": CODES, "activity": SIZES}, "activity"),
    ],
)
def test_a_plausible_label_is_a_question(columns, first):
    table(**columns)
    assert f"Options: {first}, " in refusal()
    assert (
        "targets"
        in drafted(place=f"data --pick label={first} --pick outcomes=features")[1]["train"]
    )
    assert "targets" not in drafted(place="data --pick label=none")[1]["train"]


def test_a_column_named_like_a_label_is_no_feature_even_without_a_label():
    table(a=SIZES, gold_label_en=ROWS % 2, b=SIZES**2)
    train = drafted(place="data --pick label=none")[1]["train"]
    assert train["features"].shape[1] == 2 and "gold_label_en" in train


def test_adjacent_flags_beside_sentences_are_offered_as_a_vector():
    sentences = [f"this is the sentence with number {n}" for n in ROWS]
    table(text=sentences, rude=ROWS % 2, sad=ROWS // 2 % 2, odd=ROWS // 4 % 2)
    assert "Options: rude..odd, odd" in refusal()
    for text, flags in rows_of(drafted(place="data --pick label=rude..odd")[1], "text", "targets"):
        n = int(text.split()[-1])
        assert flags.tolist() == [n % 2, n // 2 % 2, n // 4 % 2]


def test_columns_without_names_are_shown_by_their_values():
    write("data/a.csv", "".join(f"{'ab'[n % 2]},{SIZES[n]},{'xxxy'[n % 4]}\n" for n in ROWS))
    assert "Column 2 has x (75%), y (25%)." in refusal()


def test_columns_of_tags_are_shown_by_their_values():
    write("data/a.conll", "Ann B-PER O\nsings O O\n\n" * 20)
    assert "tags has O (100%). Column 1 has B-PER (50%), O (50%)." in refusal()

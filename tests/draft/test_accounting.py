"""A draft accounts for every row, column and part of a path, or else it asks."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dataprep
from tests.support.commands import error_of
from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import image, npy, write
from tests.support.recipes import picture

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(200, 3)).round(3), columns=[*"abc"])
FLAGS = RNG.integers(2, size=200)


def save(frame, name="a.csv"):
    write(f"data/{name}", frame.to_csv(index=False))


def shades(rows):
    return sorted(int(each.max()) for each in rows["features"])


def test_more_than_five_bad_examples_are_not_skipped_unasked():
    for n in range(100):
        picture(f"data/{'ab'[n % 2]}/{n}.png", n)
    for n in range(5):
        write(f"data/a/10{n}.png", b"broken")
    assert len(rows_of(drafted()[1], "targets")) == 100
    write("data/a/105.png", b"broken")
    assert "drop the examples whose files cannot be read (6)" in refusal()


def test_a_column_that_cannot_be_stored_is_a_question():
    turns = [{"text": "hello", "acts": [{"type": "greet"}]}, {"text": "bye", "acts": []}]
    write("data/a.json", json.dumps([{"id": f"d{n}", "turns": turns} for n in range(4)]))
    assert "turns.acts.type may hold labels or features" in refusal()


def test_the_folders_of_tables_may_be_classes():
    for at, name in enumerate(["lying/1", "lying/2", "walking/1", "walking/2"]):
        save(NUMBERS[50 * at : 50 * at + 50], f"{name}.csv")
    assert "`folder` has lying, walking." in refusal()
    found = drafted(place="data --pick tables=all --pick class_in=folder --pick splits=random")[1]
    rows = sorted((row.tolist(), label) for row, label in rows_of(found, "features", "targets"))
    assert rows == sorted((row, at // 100) for at, row in enumerate(NUMBERS.to_numpy().tolist()))


def test_names_may_be_the_classes_and_folders_of_any_name_the_splits():
    for n in range(30):
        picture(f"data/{'lernen' if n < 18 else 'pruefen'}/{n // 3}/{'aeo'[n % 3]}.png", n)
    assert "Options: folder, name, inner_folder, none" in refusal()
    assert "test:top_folder=pruefen" in refusal("data --pick label=name")
    test = drafted(place="data --pick label=name --pick splits=test:top_folder=pruefen")[1]["test"]
    assert (shades(test), test["targets"].tolist()) == ([*range(18, 30)], [0, 1, 2] * 4)


def test_an_unnumbered_file_in_each_folder_may_be_no_example():
    for n in range(20):
        picture(f"data/{'ab'[n % 2]}/{n}.png", n)
    for folder in "ab":
        picture(f"data/{folder}/mean.png", 99)
    assert "data/a/mean.png are not numbered" in refusal()


def test_rows_of_one_number_may_part_series():
    frame = NUMBERS.copy()
    frame[::15] = 1.0
    save(frame)
    assert "Rows of nothing but 1.0 recur" in refusal()


def test_a_label_of_minus_one_is_a_question_among_floats_too():
    save(NUMBERS.assign(label=RNG.integers(-1, 2, 200).astype(float)))
    assert "-1 may mean no label" in refusal()


def test_features_that_sum_to_a_label_with_other_forms_are_a_question():
    total = NUMBERS.sum(axis=1)
    save(NUMBERS.assign(percent=100 * total, target=total))
    assert "a, b, c may be further labels" in refusal()


def test_categories_that_differ_in_case_are_merged():
    save(NUMBERS.assign(sky=["Clear", "clear", "rain", "rain"] * 50, label=FLAGS))
    assert "sky has both Clear and clear" in refusal()
    drafted(place="data --pick spellings=merge")
    assert list(dataprep.load("out.hdf5", "train").columns["features"])[-2:] == [
        "sky_Clear",
        "sky_rain",
    ]


def test_frames_in_an_array_are_known_by_their_pixels():
    write("data/x.npy", npy(RNG.normal(size=(100, 40, 40)).cumsum(axis=0)))
    assert "Options: time:row, blocks:row, random" in refusal()


@pytest.mark.parametrize(("name", "builds"), [("all.zip", True), ("a/1.png", False)])
def test_an_archive_that_is_not_read_may_be_a_pointer(name, builds):
    for n in range(12):
        picture(f"data/{'ab'[n % 2]}/{n}.png", n)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    write(f"data/{name}", pointer)
    if builds:
        assert len(rows_of(drafted()[1], "targets")) == 12
    else:
        assert "is a Git LFS pointer" in error_of("init data")


def test_a_damaged_file_of_arrays_is_named():
    write("data/a.mat", b"MATLAB 5.0 MAT-file" + b"?" * 200)
    assert "data/a.mat: it is truncated" in error_of("init data")


def test_a_space_may_be_a_word_with_a_tag():
    drafted({"a.conll": "a\tB\n \tO\nb\tB\n\n" * 3})
    found = dataprep.load("out.hdf5", "all")[:]
    assert [words.tolist() for words in found["features"]] == [["a", " ", "b"]] * 3


def test_the_names_of_tables_may_start_with_their_class():
    for at, name in enumerate(["clap_1", "clap_2", "silence", "whistle_1"]):
        save(NUMBERS[50 * at : 50 * at + 50], f"{name}.csv")
    picks = "--pick tables=all --pick class_in=name_start --pick splits=random"
    labels = [label for (label,) in rows_of(drafted(place=f"data {picks}")[1], "targets")]
    assert np.bincount(labels).tolist() == [100, 50, 50]


def test_many_files_in_no_list_are_a_question():
    for n in range(20):
        picture(f"data/images/{n}.png", n)
    write("data/train.txt", "".join(f"{n}\n" for n in range(8)))
    write("data/val.txt", "8\n9\n")
    write("data/test.txt", "")
    assert "10 files are in none of the lists" in refusal()
    found = drafted(place="data --pick unlisted=ignore")[1]
    assert {name: shades(rows) for name, rows in found.items()} == {
        "train": [*range(8)],
        "valid": [8, 9],
    }


def test_a_label_that_only_the_test_set_has_is_a_question():
    save(NUMBERS[:100].assign(label=FLAGS[:100]), "train.csv")
    save(NUMBERS[100:].assign(label=FLAGS[100:], fine_label=FLAGS[:100]), "test.csv")
    assert "not in every split: fine_label" in refusal()


def test_columns_of_a_test_set_without_labels_are_inputs():
    frame = NUMBERS.rename(columns={"a": "loan_amount"})
    save(frame[:100].assign(loan_status=FLAGS[:100]), "train.csv")
    save(frame[100:], "test.csv")
    assert drafted()[1]["test"]["features"].tolist() == frame[100:].to_numpy().tolist()


def test_sentences_without_spaces_are_the_features():
    texts = ["".join(map(chr, RNG.integers(0x4E00, 0x9000, 14))) for _ in FLAGS]
    save(pd.DataFrame({"topic": RNG.choice(["a", "b"], 200), "label": FLAGS, "TEXT": texts}))
    assert sorted(rows_of(drafted()[1], "features", "targets")) == sorted(
        zip(texts, FLAGS, strict=True)
    )


def test_json_lines_may_be_called_text():
    rows = [(f"a << {n} >> b", n % 2) for n in range(12)]
    write("data/a.txt", "".join(json.dumps({"text": t, "label": n}) + "\n" for t, n in rows))
    assert sorted(rows_of(drafted()[1], "text", "targets")) == sorted(rows)


def test_many_arrays_under_unlike_names_may_be_examples():
    for n in range(12):
        write(f"data/id{n % 2}_{'xyzw'[n % 2] * 3}_{n}.npy", npy(np.full((4, 3), n)))
    found = drafted(place="data --pick format=npy_file --pick label=none --pick splits=random")[1]
    assert sorted(int(row.max()) for (row,) in rows_of(found, "features")) == [*range(12)]


def test_a_name_that_one_header_repeats_is_not_matched_with_another_column():
    wide = (
        pd.DataFrame(RNG.normal(size=(40, 25)).round(3)).add_prefix("c").assign(label=[0, 1] * 20)
    )
    save(wide[:30].rename(columns={"c7": "c8"}), "train.csv")
    save(wide[30:], "test.csv")
    assert "not in every split: 7, 8" in refusal()
    features = drafted(place="data --pick columns=ignore")[1]["test"]["features"]
    assert features.tolist() == wide[30:].drop(columns=["c7", "c8", "label"]).to_numpy().tolist()


def test_names_that_repeat_alike_keep_their_columns_when_a_split_lacks_its_label():
    values = RNG.normal(size=(40, 25)).round(3)
    wide = pd.DataFrame(values, columns=[f"c{at % 24}" for at in range(25)])
    save(pd.concat([pd.DataFrame({"label": [0, 1] * 15}), wide[:30]], axis=1), "train.csv")
    save(wide[30:], "test.csv")
    found = drafted()[1]
    assert [row.tolist() for (row,) in rows_of(found, "features")] == values.tolist()


def test_a_header_that_counts_anew_is_no_row():
    save(pd.concat([pd.DataFrame(NUMBERS.to_numpy()), pd.DataFrame(FLAGS)], axis=1))
    write("plain.yaml", "from: data/a.csv\nsources: {features: {}}")
    assert "could be a header" in error_of("to-h5 plain.yaml")
    found = drafted(place="data --pick header=true --target 3")[1]
    assert sorted(row.tolist() for (row,) in rows_of(found, "features")) == sorted(
        NUMBERS.to_numpy().tolist()
    )


def test_a_category_that_only_training_has_is_no_feature():
    table = NUMBERS.assign(label=FLAGS, animal=[*"xy" * 75, *"vw" * 25])
    save(table[:150], "train.csv")
    save(table[150:], "test.csv")
    test = drafted()[1]["test"]
    assert test["features"].tolist() == NUMBERS[150:].to_numpy().tolist()
    assert list(test["animal"]) == [*"vw" * 25]


def test_vocabularies_beside_the_splits_are_not_the_examples():
    write("data/intents.txt", "fly\nfare\n")
    write("data/slots.txt", "O\nB\n")
    for split in ("train", "test"):
        write(f"data/{split}/seq.in", "".join(f"{split} to town {n}\n" for n in range(9)))
        write(f"data/{split}/label", "fly\nfare\nfly\n" * 3)
    test = drafted()[1]["test"]
    assert (test["features"][8], test["targets"].tolist()) == ("test to town 8", [1, 0, 1] * 3)


def test_a_file_that_mentions_the_examples_is_asked_about():
    for n in range(16):
        picture(f"data/{['cat', 'dog'][n % 2]}/p{n}.png", n)
    write("data/notes.txt", "Photographed in May.\n")
    drafted()
    write("data/meta.json", json.dumps({"hard": [f"p{n}.png" for n in range(12)]}))
    assert "data/meta.json may hold labels or splits" in refusal()


def test_a_large_file_of_another_format_is_asked_about():
    save(NUMBERS.assign(label=FLAGS))
    write("data/more.npy", npy(NUMBERS.to_numpy()[:50]))
    assert "data/more.npy may hold further data" in refusal()


def test_a_chart_in_a_folder_of_its_own_does_not_set_the_size_of_masked_images():
    write("data/charts/sizes.png", image(np.zeros((9, 9), "u1")))
    for n in range(10):
        write(f"data/xrays/{n}.png", image(np.full((2, 2), n, "u1")))
        write(f"data/masks/{n}.png", image(np.eye(2, dtype="u1")))
    assert sorted(row.max() for row, _ in rows_of(drafted()[1], "features", "masks")) == [
        *range(10)
    ]


def test_coarser_classes_are_no_features():
    species = RNG.integers(6, size=200)
    save(
        NUMBERS.assign(genus=np.array([*"xy"])[species % 2], species=np.array([*"abcdef"])[species])
    )
    assert "genus may be further labels" in refusal()
    found = drafted(place="data --pick outcomes=apart")[1]
    assert found["train"]["features"].shape[1:] == (3,)


def test_a_text_that_many_rows_share_may_be_a_group():
    save(NUMBERS.assign(post=[f"p{n}" for n in RNG.integers(70, size=200)], label=FLAGS))
    assert "Options: group:post, random" in refusal()
    found = drafted(place="data --pick splits=group:post")[1]
    assert set(found["train"]["post"]).isdisjoint(found["test"]["post"])


def test_an_answer_after_a_word_that_every_line_has_is_cut_off():
    write("data/a.txt", "".join(f"IN: walk{n} OUT: W{n}\n" for n in range(12)))
    rows = rows_of(drafted(place="data --pick label=last_part")[1], "features", "targets")
    assert sorted(rows) == sorted((f"IN: walk{n}", f"W{n}") for n in range(12))


def test_many_texts_of_equally_many_lines_may_be_parallel():
    for split, rows in (("valid", 40), ("test", 30)):
        for side in ["orig", *(f"simp.{n}" for n in range(10))]:
            write(
                f"data/set.{split}.{side}", "".join(f"{side} is {split}{n}\n" for n in range(rows))
            )
    assert "Options: text, text_file" in refusal()
    test = drafted(place="data --pick format=text")[1]["test"]
    assert (test["orig"][29], test["simp_9"][29]) == ("orig is test29", "simp.9 is test29")


@pytest.mark.parametrize("layout", ["lines", "files"])
def test_text_in_another_encoding_is_a_question(layout):
    texts = [f"un café très fort {'si ' * n}fort" for n in range(12)]
    if layout == "lines":
        write("data/a.txt", "\n".join(texts).encode("cp1252"))
    for n, text in enumerate(texts * (layout == "files")):
        write(f"data/{'ab'[n % 2]}/{n}.txt", text.encode("cp1252"))
    found = drafted(place="data --pick encoding=cp1252")[1]
    assert {text for (text,) in rows_of(found, "features")} == {*texts}


def test_objects_that_describe_a_longer_list_are_not_taken_for_the_rows():
    for n in range(24):
        payload = {"sensors": [{"name": "audio"}], "values": [n] * 16}
        write(
            f"data/{['cry', 'noise'][n % 2]}.{n}.json", json.dumps({"v": "a", "payload": payload})
        )
    assert "leaves out payload.values" in refusal()
    picks = "--pick part=whole --pick tables=all --pick class_in=name_start --pick splits=random"
    rows = rows_of(drafted(place=f"data {picks}")[1], "payload_values", "targets")
    assert sorted((row.tolist(), label) for row, label in rows) == [
        ([n] * 16, n % 2) for n in range(24)
    ]


def test_the_user_chooses_among_sheets():
    with pd.ExcelWriter("a.xlsx") as book:
        pd.DataFrame(columns=["Made in 2020"]).to_excel(book, sheet_name="Sheet", index=False)
        NUMBERS[:20].assign(label=FLAGS[:20]).to_excel(book, sheet_name="Sample", index=False)
        NUMBERS.assign(label=FLAGS).to_excel(book, sheet_name="Raw", index=False)
    assert "Options: Sample, Sheet, Raw" in refusal("a.xlsx")
    assert len(rows_of(drafted(place="a.xlsx --pick part=Raw")[1], "targets")) == 200


def test_a_small_table_beside_the_splits_may_be_another():
    for name, rows in (
        ("train", slice(150)),
        ("test", slice(150, 198)),
        ("trial", slice(198, 200)),
    ):
        save(NUMBERS.assign(label=FLAGS)[rows], f"{name}.csv")
    assert "data/trial.csv may hold further splits" in refusal()


def test_other_kinds_of_image_may_be_masks_of_the_chosen_kind():
    for n in range(12):
        for at, kind in enumerate(("RAW", "CRACK", "LANE")):
            picture(f"data/{n}_{kind}.png", 3 * n + at)
    assert "may be masks" in refusal("data --pick files=RAW")


def test_recordings_that_only_a_restarting_clock_shows_stay_whole():
    lengths = RNG.integers(15, 25, size=10)
    recording = np.repeat(range(10), lengths)
    time = np.concatenate([np.arange(length) * 250 for length in lengths])
    noise = RNG.random(len(time)) / 2
    save(pd.DataFrame({"time": time, "level": recording + noise, "label": recording % 2}))
    assert "runs:time" in refusal()
    test = drafted(place="data --pick splits=runs:time")[1]["test"]
    assert test["features"][:, 1].astype(int).tolist() == [4] * lengths[4] + [9] * lengths[9]


def test_a_column_that_never_repeats_is_no_group():
    save(NUMBERS.assign(id=range(200), label=FLAGS))
    assert "'group:id' is no option" in error_of("init data --pick splits=group:id")


def test_categories_that_are_ranges_of_the_label_are_no_features():
    save(NUMBERS.assign(kind=np.where(NUMBERS.a > 0, "warm", "cold"))[["kind", *"bca"]])
    assert "kind may be further labels" in refusal("data --target a")


def test_many_copies_of_held_out_files_are_a_question():
    for n in range(20):
        picture(f"data/train/{'ab'[n % 2]}/{n}.png", n)
    for n in range(8):
        write(f"data/test/{'ab'[n % 2]}/{n}.png", image(RNG.integers(255, size=(4, 4), dtype="u1")))
        write(
            f"data/train/{'ab'[n % 2]}/c{n}.png",
            Path(f"data/test/{'ab'[n % 2]}/{n}.png").read_bytes(),
        )
    assert "8 files of train are copies" in refusal("data --pick label=folder")
    for answer, rows in (("drop", 20), ("keep", 28)):
        found = drafted(place=f"data --pick label=folder --pick overlap={answer}")[1]
        assert len(found["train"]["targets"]) == rows


def test_masks_are_known_by_their_shades_if_their_folder_does_not_say_so():
    for n in range(12):
        write(f"data/part/{n}.png", image(np.arange(64, dtype="u1").reshape(8, 8) + n))
        write(f"data/partla/{n}.png", image(np.uint8(np.arange(64) <= n).reshape(8, 8) * 255))
    assert "images in data/partla masks" in refusal()
    rows = rows_of(drafted(place="data --pick are_masks=yes")[1], "features", "masks")
    assert sorted((row.min(), mask.sum()) for row, mask in rows) == [(n, n + 1) for n in range(12)]


def test_one_of_several_versions_takes_its_labels_from_a_table():
    names = [f"{'pq'[n % 2]}{n}.png" for n in range(20)]
    for at, version in enumerate(("first", "smoothed")):
        for n, name in enumerate(names):
            picture(f"data/{version}/{name}", 100 * at + n)
    save(pd.DataFrame({"file": names, "label": np.arange(20) % 3}))
    found = drafted(place="data --pick version=smoothed --pick splits=random")[1]
    rows = sorted((pixels.max(), label) for pixels, label in rows_of(found, "features", "targets"))
    assert rows == [(100 + n, n % 3) for n in range(20)]


def test_split_folders_at_several_depths_are_kept():
    for n in range(16):
        inner = ["TRAIN", "TEST/noisy"][n // 2 % 2]
        picture(f"data/{['f', 'm'][n % 2]}/{inner}/{n}.png", n)
    held_out = [n for n in range(16) if n // 2 % 2]
    assert shades(drafted(place="data --pick folder=all --pick label=none")[1]["test"]) == held_out
    found = drafted(place="data --pick folder=f --pick label=none")[1]
    assert (shades(found["train"]), shades(found["test"])) == ([0, 4, 8, 12], [2, 6, 10, 14])


def test_a_few_more_texts_than_images_do_not_make_a_dataset_of_text():
    for n in range(24):
        picture(f"data/images/{n}.png", n)
        write(f"data/txt/{n}.txt", f"shade {n}")
    write("data/code/a.txt", "notes")
    found = drafted(place="data --pick text=yes")[1]
    assert all(text == f"shade {row.max()}" for row, text in rows_of(found, "features", "text"))

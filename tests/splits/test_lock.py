"""A row keeps its split when the data or the recipe changes."""

import json
import shutil
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import dataprep
from dataprep.store.description import attachments_seal
from tests.support.commands import error_of, run
from tests.support.media import noise

LOCK = Path("r.splits.lock")
FRACTIONS = {"fractions": {"train": 0.8, "test": 0.2}}
SOURCES = {
    "id": {"select": "id"},
    "x": {"select": ["a", "b"], "steps": ["standardise"]},
    "y": {"select": "y", "classes": "auto"},
}


def table(ids, label=lambda n: n % 2):
    lines = (f"{n},{n * 7 % 5},{n % 11},c{label(n)},{n * n}\n" for n in ids)
    Path("t.csv").write_text("".join(["id,a,b,y,c\n", *lines]))


def recipe(splits=FRACTIONS, sources=SOURCES, **more):
    text = json.dumps({"from": "t.csv", "sources": sources, "splits": splits, **more})
    Path("r.yaml").write_text(text)


def homes(source="id", output="r.hdf5", **options):
    """Build, and say which splits each value of a source is in."""
    path, found = dataprep.to_h5("r.yaml", output, **options), {}
    for split in dataprep.inspect(path).splits:
        for value in dataprep.load(path, split)[:][source].tolist():
            found.setdefault(value, set()).add(split)
    return found


def forget_deal():
    with h5py.File("r.hdf5", "r+") as file:  # As release 2 wrote it.
        attachments = file["_dataprep/attachments"]
        del attachments["deal"]
        others = {name: bytes(data[()]) for name, data in attachments.items()}
        file.attrs["dataprep_attachments_seal"] = attachments_seal(others)


def moved(before, after):
    return [key for key in before.keys() & after.keys() if before[key] != after[key]]


def test_a_grown_table_keeps_its_rows_and_its_shares_and_the_lock_gives_the_same_bytes():
    table(range(100))
    recipe(FRACTIONS | {"stratify": "y"})
    before = homes()
    assert not LOCK.exists()
    table(range(-50, 150))
    assert "Commit it" in run("to-h5 r.yaml").stderr
    after = homes()
    assert moved(before, after) == []
    assert Counter(n % 2 for n in after if after[n] == {"test"}) == {0: 20, 1: 20}
    Path("elsewhere").mkdir()
    for name in ("r.yaml", "t.csv", LOCK):
        shutil.copy(name, "elsewhere")
    written = LOCK.read_bytes()
    again = dataprep.to_h5("elsewhere/r.yaml", "elsewhere/r.hdf5", cache="elsewhere/cache")
    assert again.read_bytes() == Path("r.hdf5").read_bytes()
    assert Path("elsewhere", LOCK).read_bytes() == written
    assert "up to date" in run("to-h5 r.yaml").stderr


def test_a_rebuild_that_moves_no_row_writes_no_lock():
    table(range(100))
    recipe()
    before = homes()
    recipe(sources=SOURCES | {"x": {"select": ["c"]}})
    assert (homes(), LOCK.exists()) == (before, False)


def test_a_lock_that_arrives_or_goes_is_a_changed_input():
    recipe()
    table(range(100))
    homes()
    table(range(110))
    kept, written = homes(), LOCK.read_bytes()
    LOCK.unlink()
    assert moved(kept, homes(output="other.hdf5")) == moved(kept, homes(output="other.hdf5")) != []
    LOCK.write_bytes(written.replace(b"\n", b"\r\n"))
    assert homes(output="other.hdf5") == kept


@pytest.mark.parametrize("columns", [["a", "b", "c"], ["c"]])
def test_rows_are_known_after_the_recipe_takes_other_columns(columns):
    recipe()
    table(range(100))
    homes()
    table(range(130))
    before = homes()
    Path("r.hdf5").unlink()
    if "a" in columns:
        table(range(-20, 130), label=lambda n: n % 3)
    recipe(sources=SOURCES | {"x": {"select": columns}})
    assert moved(before, homes()) == []


def test_rows_that_leave_and_come_back_return_to_their_splits():
    table(range(100))
    recipe()
    before = homes()
    assert moved(before, homes(set={"where": "id < 60"})) == []
    assert homes() == before


@pytest.mark.parametrize("values", [3, 40])
def test_equal_rows_are_told_apart_by_the_rows_around_them(values):
    def homes_of(ids):
        Path("t.csv").write_text("id,a\n" + "".join(f"{n},{cells[n]}\n" for n in ids))
        return {ids[row]: splits for row, splits in homes("row").items()}

    cells = np.random.default_rng(0).integers(0, values, 130)
    recipe(sources={"x": {"select": "a"}, "row": {"select": {"origin": "row"}}})
    before = homes_of(range(10, 120))
    assert moved(before, homes_of([*range(35), *range(36, 70), *range(80, 130)])) == []


def test_a_split_whose_rows_have_all_gone_needs_another_seed():
    recipe()
    table(range(50))
    table([number for number, splits in homes().items() if splits == {"train"}])
    assert "another `seed`" in error_of("to-h5 r.yaml")
    assert Counter(min(each) for each in homes(set={"splits.seed": 1}).values())["test"] == 8


def test_another_seed_deals_anew_and_a_trial_leaves_no_trace():
    recipe()
    table(range(100))
    homes()
    table(range(120))
    kept, written = homes(), LOCK.read_bytes()
    assert moved(kept, homes(set={"splits.seed": 1}))
    table(range(140))
    assert moved(kept, homes(output="trial.hdf5", limit=15)) == []
    assert LOCK.read_bytes() == written
    homes(set={"splits.seed": 1})
    assert moved(kept, homes()) == []


def test_a_file_may_be_renamed_or_edited_and_its_name_is_not_in_the_lock():
    def save(number, name, pixels):
        pixels[0, 0] = number
        Image.fromarray(pixels).save(f"private/{name}.png")

    def by_number():
        path = dataprep.to_h5({"sources": {"x": "private/*.png"}, "splits": FRACTIONS}, "r.hdf5")
        splits = ("train", "test")
        return {x.flat[0]: name for name in splits for x in dataprep.load(path, name)[:]["x"]}

    Path("private").mkdir()
    for number, pixels in enumerate(noise(40, 8, 8)):
        save(number, f"smith-{number}", pixels)
    before = by_number()
    for number in range(15):
        Path(f"private/smith-{number}.png").rename(f"private/taylor-{number}.png")
        save(number + 15, f"smith-{number + 15}", np.eye(8, dtype=np.uint8))
        save(number + 40, f"jones-{number}", np.eye(8, dtype=np.uint8))
    assert moved(before, by_number()) == []
    assert "smith" not in LOCK.read_text()
    assert "private" not in LOCK.read_text()


@pytest.mark.parametrize("splits", [FRACTIONS, {"folds": 3}])
def test_rows_are_known_by_their_values_in_a_dataset_that_holds_no_deal(splits):
    recipe(splits, SOURCES | {"x": {"select": ["a", "b"]}})
    table(range(100))
    before = homes()
    forget_deal()
    table(range(-10, 120))
    assert (moved(before, homes()), LOCK.exists()) == ([], True)


def test_a_dataset_whose_values_do_not_tell_its_rows_is_first_built_from_its_own_data():
    recipe(sources={"x": {"select": "id", "steps": ["standardise"]}})
    table(range(100))
    run("to-h5 r.yaml")
    forget_deal()
    table(range(-10, 120))
    assert "cannot keep their splits" in error_of("to-h5 r.yaml")
    table(range(100))
    run("to-h5 r.yaml --force")
    table(range(-10, 120))
    assert "keeps each row in its split" in run("to-h5 r.yaml").stderr


def test_a_damaged_lock_is_refused_and_deleting_it_mends_that():
    recipe()
    table(range(100))
    homes()
    table(range(120))
    kept = homes()
    LOCK.write_text(LOCK.read_text().replace('"rows": 120', '"rows": 12'))
    assert "delete it" in error_of("to-h5 r.yaml")
    LOCK.unlink()
    assert homes() == kept
    assert LOCK.exists()


@pytest.mark.filterwarnings("ignore::dataprep.errors.DataprepWarning")
@settings(max_examples=20)
@given(
    st.sampled_from([FRACTIONS, {"folds": 3}, {"folds": 3, "fold": 1}]),
    st.sets(st.sampled_from(["stratify", "group", "shards", "dedupe", "skip", "sort"])),
    st.integers(0, 999),
)
def test_no_row_moves_and_no_copy_leaks_however_the_data_changes(kind, options, seed):
    for leftover in ("r.hdf5", "fresh.hdf5", LOCK):
        Path(leftover).unlink(missing_ok=True)
    random = np.random.default_rng(seed)
    # Two of every five rows have one text, and a group has five rows.
    sources = {name: {"select": name} for name in ("id", "text", "y", "g")}
    sources["size"] = {"select": "size", "dtype": "uint8"}
    splits = kind | {
        key: {"stratify": "y", "group": "g"}[key] for key in options & {"stratify", "group"}
    }
    more = {
        "shards": {"output": {"shard_rows": 40}},
        "dedupe": {"dedupe": {"by": "text", "keep": ["first", "together"][seed % 2]}},
        "skip": {"on_error": "skip"},
        "sort": {"sort": "size"},
    }
    recipe(splits, sources, **{k: v for name in options & {*more} for k, v in more[name].items()})
    ever = {}
    for count in (60, 75, 110):
        ids = random.permutation(count)[5:].tolist()
        lines = (
            f"{n},the text that has the number {n - (n % 5 == 1)},{n % 2},{n // 5},"
            f"{999 if 'skip' in options and random.random() < 0.05 else n % 7}\n"
            for n in ids
        )
        Path("t.csv").write_text("".join(["id,text,y,g,size\n", *lines]))
        now = homes("text")
        assert moved(ever, now) == []
        ever |= now
        report = dataprep.inspect("r.hdf5", stats=True)
        assert report.leaks == report.group_leaks == []
        held_out = (
            report.splits.get("test") or report.splits.get("valid") or report.splits["valid_0"]
        )
        share = held_out.rows / report.sources["id"].rows
        assert abs(share - (0.2 if "fractions" in kind else 1 / 3)) < 0.08
    digest = dataprep.verify(dataprep.to_h5("r.yaml", "fresh.hdf5")).digest
    assert digest == dataprep.verify("r.hdf5").digest


def test_dropping_a_column_while_the_data_changes_stops_until_it_is_selected_once_more():
    table(range(100))
    recipe()
    before, fewer = homes(), SOURCES | {"x": {"select": ["a"]}}
    table(range(-20, 100))
    recipe(sources=fewer)
    assert "known by b" in error_of("to-h5 r.yaml")
    recipe(sources=fewer | {"old": {"select": "b", "stored": False}})
    assert moved(before, homes()) == []
    recipe(sources=fewer)
    assert moved(before, homes()) == []
    table(range(-40, 100))
    assert moved(before, homes(output="elsewhere.hdf5")) == []


@pytest.mark.parametrize("changes", [{}, {"from": "new.csv"}])
@pytest.mark.parametrize("more", [{}, {"output": {"shuffle": 3}}])
@pytest.mark.parametrize(
    "splits", [FRACTIONS, FRACTIONS | {"stratify": "y"}, {"folds": 4, "fold": 1}]
)
def test_appended_rows_stay_when_the_dataset_is_built_again(splits, more, changes):
    table(range(100, 300))
    Path("t.csv").rename("new.csv")
    table(range(100))
    recipe(splits, **more)
    homes(shard_rows=100)
    table(range(300))
    before = {}
    for split in dataprep.inspect("r.hdf5").splits:
        dataprep.append("r.hdf5", "r.yaml", split, set=changes)
        before |= {id: {split} for id in dataprep.load("r.hdf5", split)[:]["id"].tolist()}
    assert len(before) > 250
    assert before.items() <= homes(shard_rows=100, force=True).items()
    Path("r.hdf5").unlink()
    assert before.items() <= homes().items()


def test_appended_files_stay_when_the_dataset_is_built_again():
    for number in range(40):
        Path(folder := "old" if number < 20 else "new").mkdir(exist_ok=True)
        Image.fromarray(np.full((4, 4), number, np.uint8) + np.eye(4, dtype=np.uint8)).save(
            f"{folder}/{number}.png"
        )
    recipe(sources={"x": {}, "id": {"select": "filename"}}, **{"from": "old/*.png"})
    homes(shard_rows=100)
    dataprep.append("r.hdf5", "r.yaml", "test", set={"from": "new/*.png"}, force=True)
    tested = dataprep.load("r.hdf5", "test")[:]["id"].tolist()
    shutil.copytree("new", "old", dirs_exist_ok=True)
    after = homes(shard_rows=100, force=True)
    assert len(tested) >= 8 and all(after[name] == {"test"} for name in tested)

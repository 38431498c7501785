"""Advice on commands and their flags."""

import hashlib
import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from tests.support.advice import after, before, one, write
from tests.support.commands import error_of, run
from tests.support.media import noise
from tests.support.recipes import arrays, build, contents, lists


@pytest.fixture(autouse=True)
def dataset():
    arrays(x=[1, 2, 3])
    write("t.csv", "a\n1\n")
    build(one("from: x.npy", "splits: {rows: {train: ':2', test: '2:'}}"))


def followed(says, status, command):
    command = command.replace("HEX", hashlib.sha256(b"a\n1\n").hexdigest())
    assert says in run(before(command), status).stderr
    return run(after(command))


@pytest.mark.parametrize(
    ("says", "status", "command", "prints"),
    [
        ("Give --sha256 or --hash", 2, "fetch t.csv --sha256 HEX<< --hash sha256:HEX|>>", "t.csv"),
        ("--sha256 and --hash go with a URL", 2, "fetch <<r.yaml|t.csv>> --sha256 HEX", "t.csv"),
        (
            "or rows, such as 11,40",
            2,
            "head out.hdf5 --split train --rows <<1-2|1,0>>",
            "2 of 2 rows",
        ),
        (
            "--count needs --split",
            2,
            "inspect out.hdf5 --count --batch-size 1<<| --split train>>",
            "2\n",
        ),
        (
            "--count needs --batch-size",
            2,
            "inspect out.hdf5 --count --split test<<| --batch-size 1>>",
            "1\n",
        ),
        ("--accept needs --strict", 2, "inspect out.hdf5 --accept '*'<<| --strict>>", "train"),
        ("--stats finds equal examples", 1, "inspect out.hdf5 <<--near|--stats>>", "train"),
        ("--config is for Hugging Face", 2, "init t.csv<< --config a|>>", "from: t.csv"),
    ],
)
def test_advice_on_what_is_printed(says, status, command, prints):
    assert prints in followed(says, status, command).stdout


@pytest.mark.parametrize(
    ("says", "status", "command", "rows"),
    [
        (
            "expected --set KEY=VALUE",
            2,
            "r.yaml -o new.hdf5 --set splits<<|=>>",
            {"all": [1, 2, 3]},
        ),
        (
            "--split takes rows as START:STOP",
            2,
            "x=x.npy -o new.hdf5 --split a=<<|0:>>2",
            {"a": [1, 2]},
        ),
        ("NAME=PATH needs -o FILE", 2, "x=x.npy<<| -o new.hdf5>>", {"all": [1, 2, 3]}),
        ("or name the source, as in features=t.csv", 1, "<<|x=>>t.csv -o new.hdf5", {"all": [1]}),
        (
            "To write it again, pass -o FILE",
            1,
            "out.hdf5<<| -o new.hdf5>>",
            {"train": [1, 2], "test": [3]},
        ),
        (
            "To pick rows, read it in a recipe",
            1,
            "<<out.hdf5|pick.yaml>> -o new.hdf5 --limit 1",
            {"all": [1]},
        ),
        ("is both an input and the output", 1, "pick.yaml -o <<out|new>>.hdf5", {"all": [1, 2]}),
        ("is not a file. Name the output", 1, "x=x.npy -o .<<|/new.hdf5>>", {"all": [1, 2, 3]}),
        ("Name the output new.hdf5", 1, "x=x.npy -o new.<<csv|hdf5>>", {"all": [1, 2, 3]}),
        (
            "Write it to a local disk",
            1,
            "x=x.npy -o <<ftp://127.0.0.1/|>>new.hdf5",
            {"all": [1, 2, 3]},
        ),
    ],
)
def test_advice_on_building(says, status, command, rows):
    write("pick.yaml", one("from: out.hdf5, format: {name: fuel, split: train}, select: x"))
    followed(says, status, f"to-h5 {command}")
    assert lists(contents("new.hdf5"), "x") == rows


@pytest.mark.parametrize(
    ("says", "place"),
    [
        ("Name a folder of its own", "."),
        ("an export is a folder", "t.csv"),
        ("is not an export", "notes"),
        ("which a new export would remove", "old"),
    ],
)
def test_advice_on_exporting(says, place):
    write("notes/README.md", "Mine")
    run("export out.hdf5 -o old")
    write("old/notes.txt", "Mine")
    followed(says, 1, f"export out.hdf5 -o <<{place}|new>>")
    assert pd.read_parquet(next(Path("new/data").glob("train*")))["x"].tolist() == [1, 2]


def test_a_page_gets_a_name_of_its_own():
    followed("such as report.html", 1, "inspect out.hdf5 --html <<out.hdf5|report.html>>")
    assert "train" in Path("report.html").read_text()


def test_the_cache_is_pruned_by_one_rule(scripted):
    path = Path(run(f"fetch {scripted.put('a', b'a')}").stdout.strip())
    followed("Give --all or --older-than", 2, "cache prune --all<< --older-than 3|>>")
    assert not path.exists()


@pytest.mark.parametrize(
    ("says", "command", "data"),
    [
        ("Draft one: dataprep init d", "to-h5 d -o new.hdf5", "d"),
        ("draft a recipe with `dataprep init d/t.csv`", "to-h5 d/t.csv -o new.hdf5", "d/t.csv"),
        ("`dataprep init` drafts a recipe that converts it", "inspect t.h5", "t.h5"),
    ],
)
def test_a_recipe_is_drafted_for_what_is_none(says, command, data):
    write("d/t.csv", "a\n0.5\n1.5\n")
    with h5py.File("t.h5", "w") as file:
        file["a"] = [0.5, 1.5]
    assert says in error_of(command)
    (sources,) = build(run(f"init {data}").stdout, "--set splits=").values()
    assert [np.ravel(rows).tolist() for rows in sources.values()] == [[0.5, 1.5]]


def test_another_format_is_converted_before_it_is_inspected():
    assert "`dataprep to-h5` converts other formats" in error_of("inspect x.npy")
    run("to-h5 x=x.npy -o new.hdf5")
    assert run("inspect new.hdf5 --count --batch-size 1").stdout == "3\n"


def test_json_lists_the_classes_that_the_terminal_leaves_out():
    names = [f"class{n:03}" for n in range(99)]
    arrays(x=names)
    build(one("from: x.npy, classes: auto"))
    assert "--json lists them all" in run("inspect out.hdf5 --stats").stdout
    shown = run("inspect out.hdf5 --stats --json").stdout
    assert all(name in shown for name in names)


def test_debug_shows_where_an_unexpected_error_arose(monkeypatch):
    def broken(*_, **__):
        raise ZeroDivisionError

    monkeypatch.setattr("dataprep.store.reader.describe", broken)
    assert "Run again with --debug" in run("inspect out.hdf5", 1).stderr
    with pytest.raises(ZeroDivisionError) as caught:
        run("inspect out.hdf5 --debug")
    assert caught.traceback[-1].name == "broken"


def test_a_large_build_is_written_in_shards(monkeypatch):
    monkeypatch.setattr("dataprep.output.destination._LARGE_BYTES", 1)
    assert "With --shard-rows N it would resume" in run("to-h5 x=x.npy -o a.hdf5").stderr
    assert "would resume" not in run("to-h5 x=x.npy -o b.hdf5 --shard-rows 2").stderr
    assert lists(contents("b.hdf5"), "x") == {"all": [1, 2, 3]}


def test_too_many_shards_are_made_fewer(monkeypatch):
    monkeypatch.setattr("dataprep.store.shard_limits.MOST_SHARDS_ON_REQUEST", 2)
    followed(
        "Raise --shard-rows", 1, "to-h5 x=x.npy -o new.hdf5 --many-shards --shard-rows <<1|2>>"
    )
    assert lists(contents("new.hdf5"), "x") == {"all": [1, 2, 3]}


def test_a_choice_is_picked_as_the_message_spells_it():
    write("t.csv", "a,b\n" + "".join(f"{n / 7},{n % 2}\n" for n in range(40)))
    draft = followed("write --pick CHOICE=OPTION", 2, "init t.csv --pick <<|label=>>b").stdout
    assert lists(build(draft, "--set splits="), "targets") == {"all": [0, 1] * 20}


def test_a_name_for_parquet_leads_to_a_dataset_and_its_export():
    followed("`dataprep export` then makes Parquet", 1, "to-h5 x=x.npy -o new.<<parquet|hdf5>>")
    run("export new.hdf5 -o new")
    assert pd.read_parquet("new/data")["x"].tolist() == [1, 2, 3]


def test_the_page_is_given_another_threshold():
    arrays(x=noise(4, 16, 16, 3))
    build(one("from: x.npy"))
    for flags, threshold in ("", ""), ("--similarity 0.77", "0.77 or more"):
        run(f"inspect out.hdf5 --near --html page.html {flags}")
        page = Path("page.html").read_text()
        assert "pass --similarity" in page and threshold in page


def test_json_lists_the_copies_that_the_page_leaves_out(monkeypatch):
    monkeypatch.setattr("dataprep.report.page.sections._MOST_DROPPED", 1)
    arrays(x=[7, 7, 7, 7])
    build(one("from: x.npy", "dedupe: x"))
    run("inspect out.hdf5 --html page.html")
    assert "inspect --json lists them all" in Path("page.html").read_text()
    assert len(json.loads(run("inspect out.hdf5 --json").stdout)["dedupe"]["dropped"]) == 3

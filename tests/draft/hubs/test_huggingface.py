"""`init hf://...`: what is pinned, who may read, and what is refused."""

import hashlib
import io
import os
import wave
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import dataprep
from dataprep.draft.hubs import hints
from tests.support.commands import error_of, run
from tests.support.hubs import built, card, drafted, left_out, parquet, png, zipped
from tests.support.recipes import lists, record, tree
from tests.support.requirements import need_module
from tests.support.servers.huggingface import STRANGERS_TOKEN, TOKEN

ADDRESS = "hf://datasets/lab/set"
FILES = {"train.parquet": parquet({"n": [1, 2]}), "test.parquet": parquet({"n": [3]})}
ROWS = {"train": {"n": [1, 2]}, "test": {"n": [3]}}


def labels(values, names, **others):
    return parquet({**others, "label": values}, {"label": {"_type": "ClassLabel", "names": names}})


def wav(samples, rate):
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(np.array(samples, "<i2").tobytes())
    return buffer.getvalue()


def test_a_draft_builds_the_same_after_a_push_and_without_the_api(hub):
    commit = hub.push("lab/set", FILES)
    recipe = drafted(ADDRESS)
    assert recipe["mirrors"] == [f"{ADDRESS}@{commit}/"]
    assert recipe["files"] == {
        name: {"hash": f"sha256:{hashlib.sha256(data).hexdigest()}", "size": len(data)}
        for name, data in FILES.items()
    }
    hub.push("lab/set", {"train.parquet": parquet({"n": [9]})})
    hub.has_api = False
    assert lists(built(flags="--cache another")) == ROWS


def test_a_draft_builds_from_a_mirror(hub):
    hub.push("lab/set", FILES)
    drafted(ADDRESS)
    hub.repositories.clear()
    Path("copy").mkdir()
    for name, data in FILES.items():
        Path("copy", name).write_bytes(data)
    assert lists(built(flags="--cache another --mirror copy")) == ROWS


def test_small_files_are_pinned_although_the_hub_has_no_hash_for_them(hub):
    hub.push("lab/set", {"a.csv": "n\n1\n"})
    digest = hashlib.sha256(b"n\n1\n").hexdigest()
    assert drafted(ADDRESS)["files"]["a.csv"]["hash"] == f"sha256:{digest}"


def test_revisions(hub):
    first = hub.push("lab/set", FILES)
    hub.push("lab/set", {"a.parquet": parquet({"n": [7]})})
    hub.push("lab/set", {"a.parquet": parquet({"n": [8]})}, branch="refs/pr/1")
    assert lists(built(f"{ADDRESS}@{first}")) == ROWS
    assert lists(built(f"{ADDRESS}@refs/pr/1")) == {"train": {"n": [8]}}
    assert "revision" in error_of(f"init {ADDRESS}@v9")


def test_a_script_is_not_run_and_its_conversion_is_read(hub):
    hub.push("lab/set", {"set.py": "raise SystemExit"})
    converted = {f"en/{name[:-8]}/0000.parquet": data for name, data in FILES.items()}
    hub.push("lab/set", converted, branch="refs/convert/parquet")
    assert f"try {ADDRESS}@refs/convert/parquet" in error_of(f"init {ADDRESS}")
    assert lists(built(f"{ADDRESS}@refs/convert/parquet")) == ROWS


def test_of_a_large_split_only_the_first_file_is_downloaded(hub, monkeypatch):
    monkeypatch.setattr(hints, "SAMPLE_BYTES", 1)
    shards = {f"data/train-{n:05}-of-00012.parquet": parquet({"n": [n]}) for n in range(12)}
    hub.push("lab/set", shards)
    assert len(drafted(ADDRESS)["files"]) == 12
    assert len({request.path for request in hub.store_requests}) == 1
    assert lists(built()) == {"train": {"n": list(range(12))}}


def test_a_draft_goes_with_shards_and_workers(hub):
    hub.push("lab/set", {"train.parquet": labels([0, 1, 1], ["a", "b"], x=[5, 6, 7])})
    drafted(ADDRESS)
    run("to-h5 r.yaml -o out.hdf5 --shard-rows 2")
    dataset = dataprep.load("out.hdf5", "train")
    assert (dataset[:]["x"].tolist(), dataset.classes) == ([5, 6, 7], {"label": ("a", "b")})


def test_the_card_s_credit_reaches_the_dataset(hub):
    body = "# Set\n## Dataset Summary\nSome numbers.\n\nMore.\n## Citation\n```\n@misc{a,\n}\n```"
    hub.push("lab/set", FILES | {"README.md": card(body, license=["mit", "cc0-1.0"])})
    recipe = drafted(ADDRESS)
    assert {key: recipe[key] for key in ("name", "description", "license", "citation")} == {
        "name": "set",
        "description": "Some numbers.",
        "license": "mit, cc0-1.0",
        "citation": "@misc{a,\n}",
    }
    built()
    assert "mit, cc0-1.0" in str(record())


def test_configs_without_a_default_are_listed(hub):
    configs = [{"config_name": name, "data_files": "train.parquet"} for name in ("en", "fr")]
    hub.push("lab/set", FILES | {"README.md": card(configs=configs)})
    assert "Choose one with --config: en, fr" in error_of(f"init {ADDRESS}")
    assert "there is no config 'de'" in error_of(f"init {ADDRESS} --config de")
    assert drafted(f"{ADDRESS} --config fr")["name"] == "set-fr"


def test_a_target_gathers_the_other_numbers(hub):
    hub.push("lab/set", {"a.parquet": labels([1, 0], ["a", "b"], x=[1, 2], y=[3, 4], s=["u", "v"])})
    assert lists(built(f"{ADDRESS} --target label")) == {
        "train": {"features": [[1, 3], [2, 4]], "s": ["u", "v"], "targets": [1, 0]}
    }


@pytest.mark.parametrize("test", [{"label": [-1]}, {"label": [None]}, {}])
def test_an_unlabelled_split_has_no_labels(hub, test):
    train = labels([1], ["a", "b"], x=[1])
    hub.push("lab/set", {"train.parquet": train, "test.parquet": parquet({"x": [2], **test})})
    assert lists(built(ADDRESS)) == {"train": {"x": [1], "label": [1]}, "test": {"x": [2]}}


def test_recordings_come_at_the_rate_that_the_hub_declares(hub):
    need_module("soundfile")
    cells = [{"bytes": wav([16384] * 800, rate), "path": "a.wav"} for rate in (8000, 16000)]
    features = {"audio": {"_type": "Audio", "sampling_rate": 8000}}
    hub.push("lab/set", {"a.parquet": parquet({"audio": cells}, features)})
    same, halved = built(ADDRESS)["train"]["audio"]
    assert same.ravel().tolist() == [0.5] * 800
    assert (len(halved), halved.ravel()[200]) == (400, pytest.approx(0.5, abs=1e-3))
    assert dataprep.load("out.hdf5", "train").rates == {"audio": 8000}


def test_a_damaged_image_is_skipped_with_its_label(hub):
    cells = [{"bytes": data, "path": None} for data in (png(1), b"junk", png(2))]
    hub.push(
        "lab/set", {"a.parquet": parquet({"i": cells, "n": [1, 2, 3]}, {"i": {"_type": "Image"}})}
    )
    assert lists(built(ADDRESS), "n") == {"train": [1, 3]}
    assert "cannot be read (1)" in Path("r.yaml").read_text()


def test_an_image_s_path_is_never_opened(hub):
    Path("private.png").write_bytes(png(1))
    cells = [{"bytes": None, "path": str(Path("private.png").resolve())}]
    hub.push("lab/set", {"a.parquet": parquet({"i": cells, "n": [1]}, {"i": {"_type": "Image"}})})
    assert lists(built(ADDRESS)) == {"train": {"n": [1]}}
    assert "column i" in left_out()


def test_class_folders_in_an_archive(hub):
    hub.push("lab/set", {"train.zip": zipped({"dog/1.png": png(1), "cat/1.png": png(2)})})
    assert lists(built(ADDRESS), "label") == {"train": [0, 1]}
    assert dataprep.load("out.hdf5", "train").classes == {"label": ("cat", "dog")}


def test_rarer_endings_of_images_are_taken(hub):
    hub.push("lab/set", {f"train/{n}.{end}": png(n) for n, end in enumerate(["png", "jfif"])})
    assert len(built(ADDRESS)["train"]["image"]) == 2


def test_the_names_of_archives_are_no_classes(hub):
    hub.push("lab/set", {f"part{n}.zip": zipped({f"{n}.png": png(n)}) for n in (1, 2)})
    assert list(built(ADDRESS)["train"]) == ["image"]


def test_the_address_of_a_repository_s_page(hub):
    hub.push("lab/set", FILES)
    assert drafted("https://huggingface.co/datasets/lab/set") == drafted(ADDRESS)


def test_tables_in_an_archive(hub):
    hub.push("lab/set", {"train.zip": zipped({"a.csv": "n\n1\n", "b.csv": "n\n2\n"})})
    assert lists(built(ADDRESS)) == {"train": {"n": [1, 2]}}


@pytest.mark.parametrize(
    "name", ["a [1].csv", "*.csv", "a#b?.csv", "100%25.csv", "{a,b}.csv", "~/é.csv", "12.csv"]
)
def test_odd_file_names(hub, name):
    hub.push("lab/set", {name: "n\n1\n", "z.csv": "n\n2\n"})
    drafted(ADDRESS)
    expected = [1, 2] if name < "z" else [2, 1]
    assert lists(built(flags="--cache another")) == {"train": {"n": expected}}


@pytest.mark.parametrize("access", ["private", "gated"])
def test_a_token_opens_a_repository_and_is_kept_nowhere(hub, monkeypatch, access):
    hub.push("lab/set", FILES | {"README.md": card(license="mit")}, access)
    assert "HF_TOKEN" in error_of(f"init {ADDRESS}")
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    shown = run(f"init {ADDRESS}").output
    assert lists(built(ADDRESS)) == ROWS
    written = [*tree().values(), *tree(os.environ["DATAPREP_CACHE"]).values(), shown.encode()]
    assert not any(TOKEN.encode() in data for data in written)
    assert hub.store_requests
    assert not any("authorization" in request.headers for request in hub.store_requests)


@pytest.mark.parametrize(
    ("name", "token", "message"),
    [
        ("none", "", "no such repository"),
        ("none", TOKEN, "no such repository"),
        ("private", STRANGERS_TOKEN, "no such repository"),
        ("gated", STRANGERS_TOKEN, "gated"),
        ("gated", "hf_Expired", "The token was refused"),
    ],
)
def test_each_refusal_has_its_own_message(hub, monkeypatch, name, token, message):
    for access in ("private", "gated"):
        hub.push(f"lab/{access}", FILES, access)
    monkeypatch.setenv("HF_TOKEN", token)
    shown = error_of(f"init hf://datasets/lab/{name}")
    assert message in shown
    assert not token or token not in shown


def test_a_rate_limit_is_waited_out_unless_that_takes_too_long(hub):
    hub.push("lab/set", FILES)
    hub.refusals.append((429, {"RateLimit": '"api";r=0;t=0'}))
    assert lists(built(f"{ADDRESS} --patience 8")) == ROWS
    hub.refusals.append((429, {"RateLimit": '"api";r=0;t=3000'}))
    assert "(a rate limit), with a request to wait 3000 s" in error_of(f"init {ADDRESS}")


def test_a_changed_file_is_refused(hub):
    hub.push("lab/set", FILES)
    drafted(ADDRESS)
    hub.blobs = {key: data[::-1] for key, data in hub.blobs.items()}
    message = error_of("to-h5 r.yaml -o out.hdf5 --cache another")
    assert hashlib.sha256(FILES["train.parquet"][::-1]).hexdigest() in message


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"README.md": "---\na: [\n---\n", **FILES}, "README.md is not valid YAML"),
        ({"weights.bin": "1"}, "found no Parquet"),
        ({"a.parquet": "junk"}, "a.parquet"),
        ({"README.md": card(configs=[{"data_files": "../*.csv"}]), "a.csv": "n\n1\n"}, "found no"),
    ],
)
def test_a_repository_that_cannot_be_read(hub, files, message):
    hub.push("lab/set", files)
    assert message in error_of(f"init {ADDRESS}")


def test_a_card_s_pattern_does_not_reach_the_disk(hub):
    Path("private.csv").write_text("n\n1\n")
    hub.push("lab/set", FILES | {"README.md": card(configs=[{"data_files": "private.csv"}])})
    assert "found no" in error_of(f"init {ADDRESS}")


@pytest.mark.parametrize("address", ["hf://datasets/mnist", "hf://lab/set", "hf://datasets/"])
def test_an_incomplete_address_is_explained(hub, address):
    assert "hf://datasets/OWNER/NAME" in error_of(f"init {address}")


@settings(max_examples=10)
@given(st.text(st.characters(exclude_categories=["Cs"], min_codepoint=1), min_size=1, max_size=12))
@example('"\nsteps: [{python: "evil.py:run"}]\n#')
@example("\u2028steps: 1\x85a: b")
@example("<<")
@example("010")
@example("true")
@example("*a")
def test_text_from_the_hub_stays_text(hub, text):
    table = labels([1, 0], ["other class", text], **{text: [3, 4], "gap": [0, -1]})
    # One row of `gap` has no class, so the names of its classes go into a comment.
    features = [{"name": "gap", "dtype": {"class_label": {"names": [text, "other class"]}}}]
    readme = card(f"x{text}", license=text, dataset_info={"features": features})
    hub.push("lab/set", {"README.md": readme, "a.parquet": table})
    recipe = drafted(ADDRESS)
    assert recipe.keys() - {"license"} == {
        *("name", "description", "homepage", "from", "format", "sources", "mirrors", "files")
    }
    assert list(lists(built())["train"].values()) == [[3, 4], [0, -1], [1, 0]]
    assert dataprep.load("out.hdf5", "train").classes == {"label": ("other class", text)}


@pytest.mark.parametrize("names", [["1", "2", "3"], ["AS", "EU", "NA"]])
def test_a_class_label_holds_positions_whatever_its_names_look_like(hub, names):
    features = [{"name": "label", "dtype": {"class_label": {"names": names}}}]
    readme = card(dataset_info={"features": features}).encode()
    hub.push("lab/set", {"README.md": readme, "train.jsonl": b'{"label": 1}\n{"label": 2}\n'})
    assert lists(built(ADDRESS), "label") == {"train": [1, 2]}
    assert dataprep.load("out.hdf5").classes["label"] == tuple(names)

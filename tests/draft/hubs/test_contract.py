"""What holds for every hub."""

import hashlib
from pathlib import Path

import pytest

import dataprep
from dataprep.download import Settings
from dataprep.draft.hubs import hub_for
from tests.draft.hubs.test_croissant import document, field, file, records
from tests.support.hubs import built, card, drafted

TEXT = 'A set"\nsteps: [{python: "code.py:run"}] # and more'
CSV = b"size\n1.5\n2.5\n"
ARFF = b"@relation r\n@attribute size numeric\n@data\n1.5\n2.5\n"


@pytest.fixture(params=["huggingface", "zenodo", "figshare", "openml", "croissant"])
def address(request, services):
    """Of a table of two numbers, whose licence is `TEXT`."""
    if request.param == "huggingface":
        files = {"a.csv": CSV, "README.md": card(license=TEXT)}
        request.getfixturevalue("hub").push("lab/set", files)
        return "hf://datasets/lab/set"
    if request.param == "zenodo":
        return services.zenodo(1, {"a.csv": CSV}, license=TEXT)
    if request.param == "figshare":
        return services.figshare(1, {"a.csv": CSV}, license={"name": TEXT})
    if request.param == "openml":
        return services.openml(1, ARFF, {"size": []}, licence=TEXT)
    table = file("a.csv", contentUrl=services.server.put("a.csv", CSV))
    return document(
        [table], records(field("r/size", "Float", "a.csv", column="size")), license=TEXT
    )


def test_listing_downloads_no_data(address):
    settings = Settings.resolve(cache="cache")
    listing = hub_for(address, settings).listing(address, None, settings)
    assert len(listing.files) == 1
    assert not list(Path("cache").rglob("*"))


def test_the_draft_is_pinned_and_builds_from_its_files_alone(address):
    recipe = drafted(address)
    assert (recipe["license"], "steps" in recipe) == (TEXT, False)
    ((name, entry),) = recipe["files"].items()
    data = ARFF if name.endswith(".arff") else CSV
    algorithm, digest = entry["hash"].split(":")
    assert digest == hashlib.new(algorithm, data).hexdigest()

    Path("copy").mkdir()
    Path("copy", name).write_bytes(data)
    (split,) = built(flags="--offline --cache empty --mirror copy").values()
    assert [len(values) for values in split.values()] == [2]
    dataprep.verify("out.hdf5")

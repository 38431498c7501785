"""`init doi:...`, for Zenodo and figshare."""

import hashlib
import os
from pathlib import Path

import pytest

import dataprep
from tests.support.commands import error_of
from tests.support.hubs import built, drafted, left_out, png, zipped
from tests.support.recipes import lists, tree
from tests.support.requirements import need_module
from tests.support.servers.scripted import Act

TABLES = {"train set.csv": b"x,label\n1.5,a\n2.5,b\n", "test.csv": b"x,label\n3.5,b\n"}
ROWS = {
    "train": {"features": [[1.5], [2.5]], "targets": [0, 1]},
    "test": {"features": [[3.5]], "targets": [1]},
}
PUBLISHERS = {
    "zenodo": lambda services, files: services.zenodo(12, files),
    "older zenodo": lambda services, files: services.zenodo(12, files, older_shape=True),
    "figshare": lambda services, files: services.figshare(34, files),
}


@pytest.fixture(params=PUBLISHERS)
def publish(request, services):
    return lambda files: PUBLISHERS[request.param](services, files)


def test_the_draft_builds_without_the_service_s_api(publish, services):
    drafted(publish(TABLES))
    services.close_apis()
    assert lists(built(flags="--cache another")) == ROWS


def test_pooch_finds_the_same_files_and_hashes(publish, services, monkeypatch):
    need_module("pooch")
    import pooch
    import requests

    def get(url, **options):
        """Follows doi.org's redirect on loopback, and shows pooch the real address."""
        reply = requests.request("GET", services.on_loopback(url), allow_redirects=False, **options)
        if reply.is_redirect:
            return get(reply.headers["Location"], **options)
        reply.url = url
        return reply

    monkeypatch.setattr(requests, "get", get)
    address = publish(TABLES)
    theirs = pooch.create("pooch", f"{address}/")
    theirs.load_registry_from_doi()
    ours = drafted(address)["files"]
    assert {name: entry["hash"] for name, entry in ours.items()} == theirs.registry
    assert Path(theirs.fetch("test.csv")).read_bytes() == TABLES["test.csv"]


def test_an_archive_of_class_folders_beside_a_paper(publish, services):
    archive = zipped({f"{kind}/{n}.png": png(n) for kind in ("cat", "dog") for n in (1, 2)})
    recipe = drafted(publish({"pets.zip": archive, "paper.pdf": b"%PDF"}))
    assert lists(built(), "targets") == {"all": [0, 0, 1, 1]}
    assert dataprep.load("out.hdf5").classes["targets"] == ("cat", "dog")
    assert list(recipe["files"]) == ["pets.zip"]
    assert "paper.pdf" in left_out()
    assert not any("paper" in request.path for request in services.server.requests)


def test_a_target_can_be_chosen(services):
    address = services.zenodo(12, {"a.csv": b"price,rooms\n1.5,3\n2.5,4\n"})
    assert lists(built(f"{address} --target price"), "features") == {"all": [[3], [4]]}


def test_a_changed_file_is_refused(publish, services):
    drafted(publish({"a.csv": b"x,y\n1,2\n"}))
    for file in services.server.files.values():
        file[0] = b"x,y\n1,3\n"
    message = error_of("to-h5 r.yaml -o out.hdf5 --cache another")
    assert hashlib.md5(b"x,y\n1,3\n").hexdigest() in message
    assert not Path("out.hdf5").exists()


def test_zenodo_s_credit(services):
    address = services.zenodo(
        12,
        TABLES,
        title="Two tables",
        description="<p>Fish &amp; chips.</p><p>More.</p>",
        creators=[{"name": "Lee, A."}, {"name": "Roy, B."}],
        publication_date="2020-03-04",
        license={"id": "cc-by-4.0"},
    )
    recipe = drafted(address.replace("doi:", "https://doi.org/"))
    assert (recipe["description"], recipe["license"]) == ("Fish & chips. More.", "cc-by-4.0")
    assert recipe["citation"] == (
        "Lee, A.; Roy, B. 2020. Two tables. Zenodo. https://doi.org/10.5281/zenodo.12"
    )


def test_figshare_s_folders_are_kept(services):
    files = dict(zip(["a.csv", "b.csv"], TABLES.values(), strict=True))
    address = services.figshare(34, files, folder_structure={"0": "train", "1": "test"})
    assert lists(built(address)) == ROWS


def test_a_figshare_doi_means_its_version_or_else_the_latest(services):
    first = services.figshare(34, {"a.csv": b"u,v\n1.5,2.5\n"}, license={"name": "CC0"})
    services.figshare(34, {"a.csv": b"u,v\n3.5,4.5\n"}, version=2)
    assert drafted(first)["license"] == "CC0"
    assert lists(built(), "features") == {"all": [[1.5, 2.5]]}
    assert drafted(first.removesuffix(".v1"))["homepage"].endswith(".34.v2")
    assert lists(built(), "features") == {"all": [[3.5, 4.5]]}


def test_an_institution_s_own_prefix(services):
    assert lists(built(services.figshare(34, TABLES, prefix="10.17045/uni"))) == ROWS


def test_a_restricted_record_opens_to_its_token_which_is_kept_nowhere(services, monkeypatch):
    address = services.zenodo(12, TABLES)
    for file in services.server.files.values():
        file[2] = lambda r: Act(None if r.headers.get("Authorization") == "Bearer s3cret" else 403)
    assert "DATAPREP_TOKENS" in error_of(f"init {address}")
    monkeypatch.setenv("DATAPREP_TOKENS", f"{services.server.url}=s3cret")
    assert lists(built(address)) == ROWS
    written = [*tree().values(), *tree(os.environ["DATAPREP_CACHE"]).values()]
    assert not any(b"s3cret" in data for data in written)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("doi:zenodo", "this is no DOI"),
        ("doi:10.1000/none", "there is no such DOI"),
        ("doi:10.5281/zenodo.99", "Zenodo has no record 99"),
        ("doi:10.5281/zenodo.1", "the record shows no files"),
        ("doi:10.5281/zenodo.2", "sent no JSON"),
        ("doi:10.6084/m9.figshare.c.5", "For a collection, give the DOI of one item"),
        ("doi:10.1000/paper", "it leads to journal.example, which is neither"),
        ("doi:10.5281/zenodo.1 --config a", "--config is for Hugging Face and Croissant"),
        ("doi:10.5281/zenodo.1 --offline", "--offline forbids"),
    ],
)
def test_refusals(services, arguments, message):
    services.zenodo(1, {})
    services.server.put("zenodo.org/api/records/2", b"<html>Down for maintenance")
    services.doi("10.1000/paper", "https://journal.example/paper")
    assert message in error_of(f"init {arguments}")


def test_a_busy_service_is_asked_again(services):
    address = services.zenodo(12, TABLES)
    services.server.files["/zenodo.org/api/records/12"][1].extend([Act(503), Act(429)])
    assert lists(built(f"{address} --patience 8")) == ROWS


def test_figshare_s_browser_check_is_not_taken_for_the_file(services):
    address = services.figshare(34, {"a.csv": b"x\n1\n"})
    check = Act(status=202, headers={"x-amzn-waf-action": "challenge"})
    services.server.put("ndownloader.figshare.com/files/3410", b"", usually=check)
    assert "browser check" in error_of(f"init {address}")


@pytest.mark.parametrize("name", ["../a.csv", "/a.csv", "<<"])
def test_a_file_s_name_stays_within_the_dataset(services, name):
    address = services.figshare(34, {name: b"x\n1\n"})
    assert "is not a path within the dataset" in error_of(f"init {address}")

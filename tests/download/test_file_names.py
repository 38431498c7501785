"""What a downloaded file is called: queries, and `Content-Disposition`."""

import gzip
import os
from pathlib import Path

import pytest

import dataprep
from dataprep import DataprepError
from dataprep.download import Fetched, Remote, Settings, fetch_all
from dataprep.recipe.urls import input_name, remote_at, url_parts
from tests.support.downloads import DATA, cache_folder, no_hash_is_fine, sha256, zip_of
from tests.support.recipes import build, lists
from tests.support.servers.scripted import Act, attachment

pytestmark = no_hash_is_fine


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("attachment; filename=a.csv", "a.csv"),
        ('INLINE; FILENAME= "a; b.csv"', "a; b.csv"),
        ("attachment; filename=\"EUR.csv\"; filename*=utf-8''%e2%82%ac%20x.csv", "€ x.csv"),
        ("attachment; filename*=UTF-8''%e2%82%ac.csv; filename=EUR.csv", "€.csv"),
        ('attachment; filename="猫.csv"'.encode().decode("latin-1"), "猫.csv"),
        ('attachment; filename="café.csv"', "café.csv"),
        ("attachment; filename*=UTF-8''" + "%E7%8C%AB" * 200 + ".gz", "猫" * 84 + ".gz"),
        ('attachment; filename="../../a.csv"', "a.csv"),
        ("attachment; filename*=UTF-8''%2Fetc%2Fa%00b", "a_b"),
        ('attachment; filename=".."', "get"),
        ("attachment", "get"),
    ],
)
def test_the_server_names_a_file_whose_url_does_not(scripted, header, name):
    url = scripted.put("get", DATA, Act(headers={"Content-Disposition": header})) + "?id=1"
    path = dataprep.fetch(url)
    assert (path.name, path.parents[2], path.read_bytes()) == (name, cache_folder(), DATA)
    assert dataprep.fetch(url, offline=True) == path
    assert dataprep.fetch(f"{url}&sig=2", sha256(DATA), offline=True) == path


@pytest.mark.parametrize(
    ("ours", "name"), [("a.csv", "a.csv"), ("a.php", "b.tsv"), ("v1.2", "b.tsv")]
)
def test_a_url_that_ends_in_a_real_extension_keeps_its_name(scripted, ours, name):
    assert dataprep.fetch(scripted.put(ours, DATA, attachment("b.tsv"))).name == name


def test_a_name_from_the_recipe_is_kept(scripted):
    remote = Remote("mine", (scripted.put("get", DATA, attachment("b.tsv")),))
    assert fetch_all([remote], Settings.resolve())[0].path.name == "mine"


def test_equal_files_keep_their_own_names(scripted):
    url = scripted.put("get", DATA, attachment("cat.png"), attachment("Cat.png"))
    paths = [dataprep.fetch(f"{url}?id={number}") for number in (1, 2, 1, 2)]
    assert [path.name for path in paths] == ["cat.png", "Cat.png"] * 2
    assert str(paths[0]).lower() != str(paths[1]).lower()  # Apart even where case is ignored.


def test_a_gzip_file_that_is_named_by_the_server_stays_compressed(scripted):
    act, packed = attachment("a.gz"), gzip.compress(DATA)
    act.headers["Content-Encoding"] = "gzip"
    assert dataprep.fetch(scripted.put("get", packed, act)).read_bytes() == packed


@pytest.mark.parametrize(
    ("written", "url", "member"),
    [
        ("a.csv?download=1", "a.csv?download=1", ""),
        ("a.zip?dl=1", "a.zip?dl=1", ""),
        ("a.zip?dl=1/b/c.csv", "a.zip?dl=1", "b/c.csv"),
        ("a.zip/b/c.csv?dl=1", "a.zip?dl=1", "b/c.csv"),
        ("a.tar.gz?key=x/y&dl=1/R&D/year=1/?.csv", "a.tar.gz?key=x/y&dl=1", "R&D/year=1/?.csv"),
        ("a.zip/img?.png", "a.zip", "img?.png"),
        ("get?file=a.zip/b.csv", "get?file=a.zip", "b.csv"),
    ],
)
def test_a_query_is_told_from_the_path_into_an_archive(written, url, member):
    assert url_parts(f"https://host/{written}") == (f"https://host/{url}", member)


@pytest.mark.parametrize(
    ("url", "from_server", "name"),
    [
        ("https://host/d/a.csv?download=1", "", "d/a.csv"),
        ("https://host/a.csv#top", "", "a.csv"),
        ("https://host/get.php?key=1&file=a.csv", "", "get.php?key=***&file=a.csv"),
        ("https://host/d/get?path=x/y", "a.csv", "d/a.csv"),
        ("s3://bucket/a.b#1.csv", "", "a.b#1.csv"),
    ],
)
def test_an_inputs_name_ends_in_its_extension(url, from_server, name):
    assert input_name(url, Fetched(Path(), "", from_server)) == name


@pytest.mark.parametrize("path", ["table.zip?dl=1/table.csv", "table.zip/table.csv?dl=1"])
def test_a_recipe_reads_from_an_archive_whose_url_has_a_query(web, path):
    web.put("table.zip", zip_of({"table.csv": b"x,y\n1,2\n3,4\n", "notes.txt": b""}))
    found = build(f"sources: {{x: {{from: '{web.url}/{path}', select: x}}}}")
    assert (lists(found, "x"), web.requests) == ({"all": [1, 3]}, ["/table.zip?dl=1"])


def test_a_mirror_does_not_stand_in_for_two_files_of_one_name(scripted, web):
    web.put("a.csv", b"one of them")
    url = scripted.put("a.csv", b"", usually=lambda request: Act(body=request.path.encode()))
    remotes = [remote_at(f"{url}?part={number}") for number in (1, 2)]
    files = fetch_all(remotes, Settings.resolve(mirror=web.folder))
    assert [file.path.read_text() for file in files] == ["/a.csv?part=1", "/a.csv?part=2"]


def test_manual_files_whose_names_differ_in_case_are_never_one_file():
    remotes = [Remote(name, (), manual="Ask.") for name in ("a.csv", "A.csv")]
    with pytest.raises(DataprepError, match="by hand"):
        fetch_all(remotes, Settings.resolve())
    (folder,) = cache_folder().glob("manual/*")
    (folder / "a.csv").write_bytes(DATA)
    if not (folder / "A.csv").exists():  # Two names for one file, as macOS has them.
        os.link(folder / "a.csv", folder / "A.csv")
    with pytest.raises(DataprepError, match=r"a\.csv and A\.csv would both be read"):
        fetch_all(remotes, Settings.resolve())

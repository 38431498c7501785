"""`dataprep fetch` on recipes, and `--pin`."""

from pathlib import Path

import pytest

from dataprep import DataprepError
from dataprep.recipe.pin import pinned
from tests.support.commands import error_of, run
from tests.support.downloads import DATA, contents, sha256, tar_of

HASH = sha256(DATA)


def test_a_recipe_prints_the_path_or_folder_of_each_file(web):
    archive = tar_of({"x": DATA})
    web.put("a.tar", archive)
    web.put("sub/b c.bin", DATA)
    Path("r.yaml").write_text(
        f"mirrors: [{web.url}/absent, {web.url}]\n"
        f"files:\n  a.tar: {sha256(archive)}\n  sub/b c.bin: {HASH}\n"
    )
    first, second = run("fetch r.yaml").stdout.splitlines()
    assert (Path(first).read_bytes(), Path(second).read_bytes()) == (archive, DATA)
    folder, same = run("fetch r.yaml --extract --offline").stdout.splitlines()
    assert (contents(folder), same) == ({"x": DATA}, second)


def test_a_hash_may_be_given_as_sha256_and_for_a_local_file(web):
    for target in (web.put("a", DATA), web.folder / "a"):
        result = run(f"fetch {target} --sha256 {HASH[7:].upper()}")
        assert (Path(result.stdout.strip()).read_bytes(), result.stderr) == (DATA, "")


def test_a_local_archive_is_not_taken_for_a_recipe():
    Path("a.tar").write_bytes(tar_of({"x": DATA}))
    assert contents(run("fetch a.tar --extract").stdout.strip()) == {"x": DATA}


@pytest.mark.parametrize(
    "arguments",
    [
        "{url} --pin",
        "{url} --sha256 abc",
        "{url} --sha256 ''",
        "{url} --connections 0",
        "{url} --max-unpacked lots",
        f"{{url}} --sha256 {HASH} --hash {HASH}",
        f"r.yaml --hash {HASH}",
    ],
)
def test_wrong_usage(web, arguments):
    run(f"fetch {arguments.format(url=web.put('a', DATA))}", status=2)
    assert web.requests == []


def test_pin_writes_missing_hashes_and_downloads_once(web):
    web.put("a", DATA)
    recipe = Path("r.yaml")
    text = f"# Ünïcode\r\nmirrors: [{web.url}]\r\nfiles:\r\n  a:%s   # why\r\n"
    recipe.write_bytes((text % "").encode())
    recipe.chmod(0o640)
    assert HASH in run("fetch r.yaml").stderr
    assert "Warning" not in run("fetch r.yaml --pin").stderr
    assert recipe.read_bytes().decode() == text % f" {HASH}"
    assert recipe.stat().st_mode & 0o777 == 0o640
    assert run("fetch r.yaml").stderr == ""
    assert web.requests == ["/a"]


def test_pin_never_replaces_a_hash(web):
    web.put("a", b"changed")
    Path("r.yaml").write_text(text := f"mirrors: [{web.url}]\nfiles:\n  a: {HASH}\n")
    assert "wrong hash" in error_of("fetch r.yaml --pin")
    assert Path("r.yaml").read_text() == text


@pytest.mark.parametrize(
    "marked",
    [
        "files:\n  a:« H»",
        'files:\n  a: {url: http://127.0.0.1/dl?id=7«, hash: "H"»}\n',
        "\ufefffiles:\n  'a':« H»\n\n  # next\n  b: kept\n",
        'files: {b: kept, a:« "H"» }',
        'files: {a«: "H"», b: kept}',
        'files:\n  a: {url: [x, y]«, hash: "H"» }  # note\n',
        'files:\n  a: {\n    url: x,« hash: "H"»  # note\n  }\n',
        'files:\n  a: {«hash: "H"»}\n',
        "files:\n  a:\n    hash:« H» # soon\n    url: x\n",
        "files:\n  a:\n    url:\n    - x\n    - y  # note«\n    hash: H»\n\n# next\nname: n\n",
        "files:\n  a:\n    manual: |\n      Log in.\n      # Really.«\n    hash: H»\n\n  b: kept\n",
        "files:\r\n  a:\r\n     url: x«\r\n     hash: H»\r\n",
        "mirrors: &m [x]\nfiles:\n  a:\n    url: *m«\n    hash: H»",
    ],
)
def test_pin_adds_only_what_is_between_the_marks(marked):
    before, _, rest = marked.partition("«")
    added, _, after = rest.partition("»")
    assert pinned(before + after, {"a": "H"}) == before + added + after


def test_pin_replaces_null():
    assert pinned("files:\n  a: null\n  b: ~\n", {"a": "H", "b": "I"}) == "files:\n  a: H\n  b: I\n"


def test_pin_refuses_an_entry_that_another_shares():
    with pytest.raises(DataprepError, match="by hand:\n  a: H"):
        pinned("files:\n  a: &same {size: 1}\n  b: *same\n", {"a": "H", "b": "I"})

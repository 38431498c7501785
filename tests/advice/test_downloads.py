"""Advice on downloads, against a server of the test's own."""

import hashlib
import os
import re
from pathlib import Path

import pytest

import dataprep
from dataprep import DataprepError
from dataprep.compat import get_file
from tests.support.advice import after, before, one, write
from tests.support.commands import error_of, run
from tests.support.recipes import build, lists, recipe, refusal
from tests.support.servers.scripted import Act

TABLE = b"a\n1\n"
HASH = f"sha256:{hashlib.sha256(TABLE).hexdigest()}"

pytestmark = pytest.mark.usefixtures("direct")


def fetched(arguments):
    return Path(run(f"fetch {arguments}").stdout.strip()).read_bytes()


def behind(header, value, refusal):
    return lambda request: Act() if request.headers.get(header) == value else refusal


def test_advice_on_a_download_without_a_hash_ends_the_warning(scripted):
    url = scripted.put("t.csv", b"a\n1\n")
    write(
        "r.yaml", f"files: {{t.csv: {{url: '{url}'}}}}\nfrom: t.csv\nsources: {{x: {{select: a}}}}"
    )
    assert "`dataprep fetch RECIPE --pin`" in run("fetch r.yaml").stderr
    run("fetch r.yaml --pin")
    assert "not verified" not in run("fetch r.yaml").stderr


def test_advice_on_a_download_of_another_size_works_when_followed(scripted):
    url = scripted.put("t.csv", b"a\n1\n")
    text = (
        f"files: {{t.csv: {{url: '{url}', size: %d}}}}\nfrom: t.csv\nsources: {{x: {{select: a}}}}"
    )
    assert "correct its `size`" in refusal(text % 9)
    assert lists(build(text % 4), "x") == {"all": [1]}


def test_advice_on_pinning_by_hand_works_when_followed(scripted):
    url = scripted.put("t.csv", b"a\n1\n")
    text = "files: {t.csv: &t {url: '%s'%s}, u.csv: *t}\nfrom: t.csv\nsources: {x: {select: a}}"
    write("r.yaml", text % (url, ""))
    advice = run("fetch r.yaml --pin", 1).stderr.partition("Add by hand:")[2]
    write("r.yaml", text % (url, f", hash: '{advice.split()[1]}'"))
    assert "not verified" not in run("fetch r.yaml").stderr


def test_advice_on_a_busy_server_works_when_followed(scripted):
    busy = Act(status=503, headers={"Retry-After": "1"})
    url = scripted.put("t.csv", b"a\n1\n", busy, busy)
    assert "wait longer with --patience" in run(f"fetch {url} --patience 0.01", 1).stderr
    assert Path(run(f"fetch {url} --patience 30").stdout.strip()).read_text() == "a\n1\n"


def test_advice_on_a_cached_download_without_a_hash_gets_the_new_file(scripted):
    url = scripted.put("t.csv", b"a\n1\n")
    assert "`dataprep fetch --refresh`" in run(f"fetch {url}").stderr
    scripted.put("t.csv", b"a\n2\n")
    assert Path(run(f"fetch {url} --refresh").stdout.strip()).read_text() == "a\n2\n"


@pytest.mark.parametrize(
    ("says", "tokens"),
    [
        ("the token (in HF_TOKEN or DATAPREP_TOKENS)", ""),
        ("The token was refused", "URL=old"),
        ("is not HOST=TOKEN", "good"),
        ("Copy it again", "URL=g\u00f6od"),
    ],
)
def test_advice_on_tokens(says, tokens, scripted, monkeypatch):
    url = scripted.put(
        "t.csv", TABLE, usually=behind("Authorization", "Bearer good", Act(status=401))
    )
    monkeypatch.setenv("DATAPREP_TOKENS", tokens.replace("URL", scripted.url))
    assert says in error_of(f"fetch {url}")
    monkeypatch.setenv("DATAPREP_TOKENS", f"{scripted.url}=good")
    assert fetched(url) == TABLE


@pytest.mark.parametrize(
    ("says", "code"),
    [("and set HF_TOKEN", "GatedRepo"), ("private and needs HF_TOKEN", "RepoNotFound")],
)
def test_advice_on_a_closed_repository(says, code, scripted, monkeypatch):
    closed = Act(status=401, headers={"X-Error-Code": code})
    scripted.put(
        "datasets/me/set/resolve/main/t.csv",
        TABLE,
        usually=behind("Authorization", "Bearer good", closed),
    )
    monkeypatch.setenv("HF_ENDPOINT", scripted.url)
    assert says in error_of("fetch hf://datasets/me/set/t.csv")
    monkeypatch.setenv("HF_TOKEN", "good")
    assert fetched("hf://datasets/me/set/t.csv") == TABLE


def test_the_proxy_gets_its_login(scripted, monkeypatch):
    url = scripted.put(
        "t.csv", TABLE, usually=behind("Proxy-Authorization", "Basic YTpi", Act(status=407))
    )
    monkeypatch.setenv("http_proxy", scripted.url)
    assert "Check the proxy's login" in error_of(f"fetch {url}")
    monkeypatch.setenv("http_proxy", scripted.url.replace("//", "//a:b@"))
    assert fetched(url) == TABLE


def test_a_mistyped_url_is_corrected(scripted):
    url = scripted.put("t.csv", TABLE)
    assert "Check the URL" in error_of(f"fetch {url}x")
    with pytest.raises(DataprepError, match="Give at least one"):
        dataprep.fetch([], HASH)
    assert dataprep.fetch([url], HASH).read_bytes() == TABLE


def test_a_file_behind_a_browser_check_is_taken_from_a_folder(scripted):
    check = Act(status=202, headers={"x-amzn-waf-action": "challenge"})
    url = scripted.put("t.csv", b"", usually=check)
    assert "name its folder with --mirror" in error_of(f"fetch {url}")
    write("saved/t.csv", TABLE)
    assert fetched(f"{url} --mirror saved") == TABLE


def test_a_cache_that_cannot_be_written_is_replaced(scripted, monkeypatch):
    def mkdir(path, *arguments, make=Path.mkdir, **options):
        if "locked" in path.parts:  # Permissions would not stop a test that runs as root.
            raise PermissionError(13, "Permission denied")
        make(path, *arguments, **options)

    monkeypatch.setattr(Path, "mkdir", mkdir)
    url = scripted.put("t.csv", TABLE)
    assert "choose another cache with --cache" in error_of(f"fetch {url} --cache locked")
    assert fetched(f"{url} --cache other") == TABLE


@pytest.mark.parametrize(
    ("says", "status", "target"),
    [("--pin needs a recipe", 2, "URL"), ("so move there", 0, "r.yaml")],
)
def test_a_url_is_pinned_under_files(says, status, target, scripted):
    url = scripted.put("t.csv", TABLE)
    recipe(one(f"from: '{url}', select: a"))
    assert says in run(f"fetch {target.replace('URL', url)} --pin", status).stderr
    recipe(one("from: t.csv, select: a", f"files: {{t.csv: {{url: '{url}'}}}}"))
    run("fetch r.yaml --pin")
    assert HASH in Path("r.yaml").read_text()


def test_a_bundled_recipe_is_copied_to_be_pinned(scripted, monkeypatch):
    url = scripted.put("t.csv", TABLE)
    write("bundled/tiny.yaml", one("from: t.csv, select: a", f"files: {{t.csv: {{url: '{url}'}}}}"))
    monkeypatch.setattr("dataprep.bundled.FOLDER", Path("bundled").resolve())
    assert "dataprep recipes tiny > tiny.yaml" in error_of("fetch tiny --pin")
    write("tiny.yaml", run("recipes tiny").stdout)
    run("fetch tiny.yaml --pin")
    assert HASH in Path("tiny.yaml").read_text()


def test_a_dataset_on_the_web_is_fetched_before_it_is_read(scripted):
    url = scripted.put("d.hdf5", dataprep.save({"x": [1, 2]}, "d.hdf5").read_bytes())
    assert "with `dataprep fetch URL`" in error_of(f"inspect {url}")
    assert dataprep.load(run(f"fetch {url}").stdout.strip())[:]["x"].tolist() == [1, 2]


def test_get_file_is_given_its_origin(scripted):
    with pytest.raises(DataprepError, match="needs `origin`"):
        get_file("t.csv", cache_dir=".")
    url = scripted.put("t.csv", TABLE)
    assert Path(get_file("t.csv", url, file_hash=HASH[7:], cache_dir=".")).read_bytes() == TABLE


def test_two_files_that_would_be_one_get_hints_of_their_own():
    text = "files: {a.csv: {manual: Ask.}, A.csv: {manual: Ask<<| again>>.}}\n" + one(
        "from: [a.csv, A.csv], select: a"
    )
    first, second = map(Path, re.findall(r" at (/\S+)", refusal(before(text))))
    write(first, TABLE)
    if not second.exists():  # Two names for one file, as macOS has them.
        os.link(first, second)
    assert "Reword the `manual` hint" in refusal(before(text))
    write(re.findall(r" at (/\S+)", refusal(after(text)))[-1], b"a\n2\n")
    assert lists(build(after(text)), "x") == {"all": [1, 2]}

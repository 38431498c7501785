"""No local folder, token or share link is in a dataset, its page, a draft or an export."""

from pathlib import Path

import numpy as np
import pytest

import dataprep
from dataprep.download.secrets import without_secrets
from tests.support.commands import error_of, run
from tests.support.recipes import build, contents, picture, recipe, record, tree

SECRET = "aB3xK9mQ2rT7wZp"


@pytest.mark.parametrize(
    "link",
    [
        "https://cloud.example.org/s/{}/download?path=a.csv",
        "https://cloud.example.org/index.php/s/{}",
        "https://example.org/scl/fi/{0}/a.csv?rlkey={0}&dl=1",
        "https://example.org/file/d/{}/view",
        "https://example.org/uc?id={}",
        "https://example.org/shared/static/{}.zip",
        "https://example.org/files/7?private_link={}",
        "https://example.org/:x:/g/personal/ada/E{}",
        "https://ada:{}@example.org/a.csv",
    ],
)
def test_the_secret_of_a_link_is_hidden(link):
    assert SECRET not in without_secrets(link.format(SECRET))
    assert "example.org" in without_secrets(link.format(SECRET))


@pytest.mark.parametrize(
    "url",
    [
        "https://example.org/pascal/VOC/voc2012/VOCtrainval_11-May-2012.tar",
        "https://example.org/ml/machine-learning-databases/00228/smsspamcollection.zip",
        f"https://example.org/owner/name/{'3f' * 20}/a.csv",
        "https://example.org/records/1234567/files/UCF101TrainTestSplits.zip?download=1",
        "s3://bucket/s/aB3xK9mQ2rT7wZp/a.csv",
    ],
)
def test_an_ordinary_address_is_kept(url):
    assert without_secrets(url) == url


def served(web, folder):
    (web.folder / folder).mkdir(parents=True)
    (web.folder / folder / "a.csv").write_text("x\n1\n1\n2\n3\n")
    return f"{web.url}/{folder}/a.csv"


def written():
    run("inspect out.hdf5 --html page.html")
    run("export out.hdf5 -o exported")
    files = [Path("out.hdf5").read_bytes(), Path("page.html").read_bytes()]
    return b"".join([*files, *tree("exported").values()])


@pytest.mark.parametrize("origin", ["from: {}", "files: {{a.csv: {{url: '{}'}}}}\nfrom: a.csv"])
def test_a_share_link_is_stored_nowhere(web, origin):
    Path("own.py").write_text("def f(x):\n    assert x != 2\n    return x\n")
    text = "\nsources: {x: {select: x, steps: {python: 'own.py:f'}}}\non_error: skip\ndedupe: x"
    rows = build(origin.format(served(web, f"s/{SECRET}")) + text, "--allow-code")
    assert rows["all"]["x"].tolist() == [1, 3] and len(record()["skipped"]) == 1
    assert SECRET.encode() not in written()


def test_an_export_shows_only_the_host_and_name_of_an_address(web):
    url = served(web, "for-ada-only")
    build(f"from: {url}\nsources: {{x: {{select: x}}}}\nhomepage: https://example.org/about/x")
    assert record()["recipe"]["from"] == [url]
    run("export out.hdf5 -o exported")
    card = Path("exported/README.md").read_text()
    assert f"{web.url}/.../a.csv" in card and "homepage: https://example.org/about/x" in card
    assert b"for-ada-only" not in b"".join(tree("exported").values())


@pytest.mark.parametrize("command", ["to-h5 {} -o out.hdf5", "append out.hdf5 {} --split all"])
def test_the_reasons_for_skipping_hold_no_folder(command):
    (folder := Path("ada lovelace").absolute()).mkdir()
    np.save(folder / "x.npy", np.arange(3))
    (folder / "own.py").write_text(
        "def f(x):\n    if x == 1:\n        open('/nowhere/ada lovelace/t.txt')\n"
        "    if x == 2:\n        raise ValueError(f'see {__file__} and /nowhere/u.txt')\n"
        "    return x\n"
    )
    dataprep.save({"x": [7]}, "out.hdf5", shard_rows=5)
    text = "sources: {x: {from: x.npy, steps: {python: 'own.py:f'}}}\non_error: skip"
    path = recipe(text, folder / "r.yaml")
    run(f"{command.format(repr(str(path)))} --allow-code")
    first, second = record()["skipped"]
    assert "'t.txt'" in first and '"own.py", line 3' in first and "see own.py and u.txt" in second
    assert b"lovelace" not in (stored := written()) and str(Path.cwd()).encode() not in stored


@pytest.mark.parametrize(("folder", "query"), [("d", f"?token={SECRET}"), (f"s/{SECRET}", "")])
def test_a_draft_holds_no_secret_and_builds(web, folder, query):
    url = served(web, folder) + query
    draft = run(f"init {url}").stdout
    assert SECRET not in draft
    (values,) = build(draft).get("train", contents("out.hdf5").get("all")).values()
    assert len(values) > 0
    assert "Download it from" in error_of("to-h5 r.yaml -o other.hdf5 --cache empty")
    manual = next(line for line in draft.splitlines() if "manual:" in line)
    recipe(draft.replace(manual, f"    url: {url}"))
    run("to-h5 r.yaml -o other.hdf5 --cache empty")


def test_the_card_shows_control_characters_as_text():
    np.save("x.npy", np.arange(3))
    build('sources: {x: x.npy}\ncitation: "@misc{a,\\n  title = \\e[31m}"')
    run("export out.hdf5 -o exported")
    card = Path("exported/README.md").read_text()
    assert "\x1b" not in card and "@misc{a,\n  title = \\x1b[31m}" in card


def test_the_page_shows_the_names_of_pictures_without_their_links_secret(web):
    for number in range(2):
        picture(web.folder / f"s/{SECRET}/{number}.png", number)
    urls = [f"{web.url}/s/{SECRET}/{number}.png" for number in range(2)]
    build(f"sources: {{x: {{from: {urls}}}}}")
    assert SECRET.encode() not in written()
    assert "s/***/1.png" in Path("page.html").read_text()

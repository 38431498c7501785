"""The format of a file whose URL does not simply end in its extension."""

import pytest

from tests.support.commands import run
from tests.support.downloads import no_hash_is_fine
from tests.support.recipes import build, lists
from tests.support.servers.scripted import attachment

pytestmark = no_hash_is_fine
TABLE = b"x,y\n1,2\n3,4\n"


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_query_is_no_part_of_the_name(web, mirrored):
    url = web.put("table.csv", TABLE) + "?download=1"
    flags = f"--mirror {web.folder} --offline" if mirrored else ""
    found = build(f"sources: {{x: {{from: '{url}', select: x}}}}", flags)
    assert lists(found, "x") == {"all": [1, 3]}


@pytest.mark.parametrize("end", ["get?id=7", "get.php?file=a.csv"])
def test_the_servers_name_tells_the_format_offline_too(scripted, end):
    scripted.put(end.partition("?")[0], TABLE.replace(b",", b"\t"), attachment("a.tsv"))
    for flags in ("", "--offline --force"):
        found = build(f"sources: {{x: {{from: '{scripted.url}/{end}', select: x}}}}", flags)
        assert lists(found, "x") == {"all": [1, 3]}


def test_a_draft_takes_the_servers_name(scripted):
    url = scripted.put("get", TABLE, attachment("a.csv"))
    draft = run(f"init {url}?id=7").stdout
    assert "from: a.csv" in draft
    assert build(draft, "--offline")


def test_downloads_with_one_path_get_different_names(web, scripted):
    urls = [web.put("t.csv", b"x\n1\n"), scripted.put("t.csv", b"x\n2\n")]
    found = build(f"from: {urls}\nsources: {{x: {{select: x}}, f: {{select: {{origin: file}}}}}}")
    assert lists(found, "x") == {"all": [1, 2]}
    first, second = found["all"]["f"]
    assert first != second
    assert first.endswith("/t.csv")

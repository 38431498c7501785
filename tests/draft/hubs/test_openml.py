"""`init openml:ID`, beside scikit-learn's `fetch_openml` on the replies that it has recorded."""

import gzip
import re
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest

import dataprep
from tests.support.commands import error_of, run
from tests.support.hubs import built, drafted, left_out
from tests.support.recipes import lists
from tests.support.requirements import need_module
from tests.support.servers.scripted import Act

RECORDED = [1, 2, 3, 61, 62, 292, 561, 1119, 1590, 40589, 40675, 40945, 40966, 42074, 42585]
ARFF = b"""\
@relation pets
@attribute id numeric
@attribute weight numeric
@attribute leak numeric
@attribute coat {short,long}
@attribute kind {dog,cat,emu}
@data
1,3.5,0,long,cat
2,20,1,short,dog
"""
MARKS = {"id": ["is_row_identifier"], "weight": [], "leak": [], "coat": [], "kind": ["is_target"]}


def serve_recording(number, server):
    import sklearn.datasets

    folder = Path(sklearn.datasets.__file__).parent / f"tests/data/openml/id_{number}"
    replies = {path.name: gzip.decompress(path.read_bytes()) for path in folder.glob("*.gz")}
    for short, route in {"jd": "data", "jdf": "data/features", "jdq": "data/qualities"}.items():
        reply = replies.get(f"api-v1-{short}-{number}.json.gz", b"{}")
        server.put(f"www.openml.org/api/v1/json/{route}/{number}", reply)
    description = replies[f"api-v1-jd-{number}.json.gz"].replace(b"\\/", b"/").decode()
    path, file_id = re.search(r'"url": *"https://(\S*/download/(\d+)/[^"]*)', description).groups()
    server.put(path, replies[f"data-v1-dl-{file_id}.arff.gz"])


def columns_of(recipe, all_names):
    """Each stored column's values by its name in the ARFF file, with classes spelt out."""
    dataset = dataprep.load("out.hdf5")
    columns = {}
    for source, values in dataset[:].items():
        names = recipe["sources"][source]["select"]
        if isinstance(names, dict):
            names = [name for name in all_names if name not in names["except"]]
        names = [names] if isinstance(names, str) else names
        if source in dataset.classes:
            values = np.array(dataset.classes[source], object)[values]
        columns |= zip(map(str, names), np.reshape(values, (len(dataset), -1)).T, strict=True)
    return columns


def assert_equal(ours, theirs):
    if ours.dtype.kind in "fiu":
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=1e-7)
    else:
        assert list(map(str, ours)) == [v if isinstance(v, str) else "" for v in theirs]


@pytest.mark.filterwarnings("ignore::UserWarning:sklearn")
@pytest.mark.parametrize("number", RECORDED)
def test_inputs_and_targets_are_those_of_fetch_openml(number, services, monkeypatch):
    need_module("sklearn")
    from sklearn.datasets import _openml, fetch_openml

    serve_recording(number, services.server)
    monkeypatch.setattr(_openml, "urlopen", lambda r: urlopen(services.on_loopback(r.full_url)))
    is_sparse = number == 292
    theirs = fetch_openml(data_id=number, cache=False, parser="liac-arff", as_frame=not is_sparse)
    if is_sparse:
        expected = dict(zip(theirs.feature_names, theirs.data.toarray().T, strict=True))
        expected[theirs.target_names[0]] = theirs.target
    else:
        expected = {name: column.to_numpy() for name, column in theirs.frame.items()}

    recipe = drafted(f"openml:{number}")
    built()
    ours = columns_of(recipe, expected)
    assert ours.keys() == expected.keys()
    for name, values in expected.items():
        assert_equal(ours[name], values)
    targets = recipe["sources"].get("targets", {"select": []})["select"]
    assert ([targets] if isinstance(targets, str) else targets) == theirs.target_names


def test_roles_classes_and_credit(services):
    about = {"licence": "CC0", "description": "Pets.\n**Please cite**: Lee 2020"}
    recipe = drafted(services.openml(7, ARFF, MARKS, ignore_attribute="leak", **about))
    services.close_apis()
    assert lists(built(flags="--cache another")) == {
        "all": {"features": [[3.5], [20]], "coat": [1, 0], "targets": [1, 0]}
    }
    assert dataprep.load("out.hdf5").classes["targets"] == ("dog", "cat", "emu")
    assert (recipe["license"], recipe["citation"]) == ("CC0", "Lee 2020")
    assert left_out() == '# Left out: "column id", "column leak"'


def test_another_target(services):
    address = services.openml(7, ARFF, MARKS)
    assert lists(built(f"{address} --target weight")) == {
        "all": {"features": [[0], [1]], "coat": [1, 0], "kind": [1, 0], "targets": [3.5, 20]}
    }
    assert "weight" in error_of(f"init {address} --target wieght")


def test_a_deactivated_dataset_is_warned_of(services):
    address = services.openml(7, ARFF, MARKS, status="deactivated")
    assert "as 'deactivated'" in run(f"init {address}").stderr


def test_a_missing_dataset_is_asked_for_once(services):
    refusal = Act(status=412, body=b'{"error": {"code": "111", "message": "Unknown dataset"}}')
    services.server.put("www.openml.org/api/v1/json/data/9", b"", usually=refusal)
    assert "no such dataset to give (Unknown dataset)" in error_of("init openml:9")
    assert len(services.server.requests) == 1


def test_a_name_is_no_id(services):
    assert "as in openml:61" in error_of("init openml:iris")


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_a_description_cannot_name_a_local_file(services, scheme):
    Path("private.arff").write_bytes(ARFF)
    address = services.openml(7, ARFF, MARKS, url=f"{scheme}{Path('private.arff').resolve()}")
    assert "no address on the web" in error_of(f"init {address}")

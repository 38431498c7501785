"""`init` on a Croissant document. Where mlcroissant reads the same rows, it is the judge."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.support.commands import error_of, run
from tests.support.hubs import built, drafted, left_out, parquet, png, zipped
from tests.support.recipes import lists
from tests.support.requirements import need_module

TERMS = "column extract field fileObject fileProperty fileSet includes jsonPath key"
TERMS += " recordSet references regex source subField transform"
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "conformsTo": "http://purl.org/dc/terms/conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in TERMS.split()},
}
MEDIA_TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "parquet": "application/x-parquet",
    "png": "image/png",
    "txt": "text/plain",
    "zip": "application/zip",
}


def file(name, data=None, **keys):
    """A file object. Given `data`, the file is written too."""
    if data is not None:
        Path("set").mkdir(exist_ok=True)
        Path("set", name).write_bytes(data := data.encode() if isinstance(data, str) else data)
        keys = {"sha256": hashlib.sha256(data).hexdigest(), **keys}
    kind = MEDIA_TYPES[name.rpartition(".")[2]]
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "contentUrl": name,
        "encodingFormat": kind,
    } | keys


def file_set(includes, within=None):
    kind = MEDIA_TYPES[includes.rpartition(".")[2]]
    node = {"@type": "cr:FileSet", "@id": "files", "includes": includes, "encodingFormat": kind}
    return node | ({"containedIn": {"@id": within}} if within else {})


def field(id, kind, origin=None, transform=None, refers_to=None, **extract):
    node = {"@type": "cr:Field", "@id": id, "dataType": f"sc:{kind}"}
    if origin:
        key = "fileSet" if origin == "files" else "fileObject" if extract else "field"
        node["source"] = {key: {"@id": origin}, "extract": extract, "transform": transform}
        node["source"] = {key: value for key, value in node["source"].items() if value}
    return node | ({"references": {"field": {"@id": refers_to}}} if refers_to else {})


def records(*fields, **keys):
    id = fields[0]["@id"].partition("/")[0]
    return {"@type": "cr:RecordSet", "@id": id, "field": list(fields), **keys}


def document(files, *record_sets, **about):
    root = {"@context": CONTEXT, "@type": "sc:Dataset", "name": "set", **about}
    root["conformsTo"] = "http://mlcommons.org/croissant/1.0"
    Path("set").mkdir(exist_ok=True)
    text = json.dumps(root | {"distribution": files, "recordSet": list(record_sets)})
    Path("set/croissant.json").write_text(text)
    return "set/croissant.json"


def table(name="a.csv", data="id,size\n007,1.5\nb,2\n", **keys):
    columns = [field("rows/id", "Text", name, column="id")]
    columns += [field("rows/size", "Float", name, column="size")]
    return [file(name, data, **keys)], records(*columns)


def in_an_archive():
    archive = file("a.zip", zipped({"d/b.csv": "id,size\nx,3\n", "d/other.csv": "id\ny\n"}))
    (member,), rows = table("d/b.csv", None, containedIn={"@id": "a.zip"}, sha256="unknown")
    return [archive, member], rows


def json_paths():
    data = json.dumps({"items": [{"n": 1, "of": {"s": "a"}}, {"n": 2, "of": {"s": "b"}}]})
    return [file("a.json", data)], records(
        field("rows/n", "Integer", "a.json", jsonPath="$.items[*].n"),
        field("rows/s", "Text", "a.json", jsonPath="$.items[*].of.s"),
    )


def images():
    archive = file("a.zip", zipped({"train/1.png": png(1), "test/2.png": png(2, (3, 3, 3))}))
    return [archive, file_set("*.png", "a.zip")], records(
        field("rows/n", "Integer", "files", {"regex": r"(\d+)\.png"}, fileProperty="filename"),
        field("rows/image", "ImageObject", "files", fileProperty="content"),
        field("rows/split", "Text", "files", {"regex": "^(train|test)/"}, fileProperty="fullpath"),
    )


def lines():
    file("a.txt", "one\ntwo\n"), file("b.txt", "three\n")
    return [file_set("*.txt")], records(
        field("rows/line", "Text", "files", fileProperty="lines"),
        field("rows/number", "Integer", "files", fileProperty="lineNumbers"),
        field("rows/name", "Text", "files", fileProperty="filename"),
    )


def joined(users=None):
    posts = records(
        field("rows/title", "Text", "posts.csv", column="title"),
        field("rows/by", "Text", "posts.csv", refers_to="users/id", column="by"),
        field("rows/name", "Text", "users/name"),
    )
    files = [file("posts.csv", "title,by\nx,b\ny,a\nz,b\n")]
    if isinstance(users, list):
        return (
            files,
            posts,
            records(field("users/id", "Text"), field("users/name", "Text"), data=users),
        )
    columns = (field(f"users/{name}", "Text", "users.csv", column=name) for name in ("id", "name"))
    return [*files, file("users.csv", users or "id,name\na,Ann\nb,Bo\n")], posts, records(*columns)


def joined_to_rows_in_the_document():
    return joined([{"users/id": "a", "users/name": "Ann"}, {"users/id": "b", "users/name": "Bo"}])


def plain(value):
    return value.decode() if isinstance(value, bytes) else np.asarray(value).tolist()


@pytest.mark.parametrize(
    "parts",
    [table, in_an_archive, json_paths, images, lines, joined, joined_to_rows_in_the_document],
)
def test_records_are_those_of_mlcroissant(parts, monkeypatch, tmp_path):
    need_module("mlcroissant")
    import mlcroissant
    from mlcroissant._src.operation_graph.operations import extract

    monkeypatch.setattr(extract, "EXTRACT_PATH", type(extract.EXTRACT_PATH)(tmp_path / "unpacked"))
    path = document(*parts())
    theirs = [
        {id.removeprefix("rows/"): plain(value) for id, value in record.items()}
        for record in mlcroissant.Dataset(Path(path).resolve()).records("rows")
    ]
    ours = [
        dict(zip(split, row, strict=True))
        for split in lists(built(path)).values()
        for row in zip(*split.values(), strict=True)
    ]
    assert theirs
    assert len(ours) == len(theirs)
    assert all(record in ours for record in theirs)


def test_a_split_field_makes_the_splits():
    assert lists(built(document(*images())), "n") == {"train": [1], "test": [2]}


def test_a_document_on_the_web_with_its_credit(web):
    about = {"license": "https://spdx.org/licenses/MIT", "citeAs": "Lee 2020"}
    document(*table(), **about)
    Path("set").rename(web.folder / "set")
    (web.folder / "set/croissant.json").rename(web.folder / "set/metadata")
    recipe = drafted(f"{web.url}/set/metadata")
    (web.folder / "set/metadata").unlink()
    assert (recipe["license"], recipe["citation"]) == tuple(about.values())
    assert lists(built(flags="--cache another")) == {"all": {"id": ["007", "b"], "size": [1.5, 2]}}


def test_the_secret_of_a_documents_link_is_not_written(web):
    document(*table())
    (web.folder / "s").mkdir()
    Path("set").rename(web.folder / "s/aB3xK9mQ2rT7wZp")
    recipe = drafted(f"{web.url}/s/aB3xK9mQ2rT7wZp/croissant.json")
    assert "aB3xK9mQ2rT7wZp" not in str(recipe)
    rows = built(flags=f"--mirror {web.url}/s/aB3xK9mQ2rT7wZp")
    assert lists(rows) == {"all": {"id": ["007", "b"], "size": [1.5, 2]}}


def test_a_document_as_hugging_face_writes_it(hub):
    def rows(seed):
        answers = [{"text": ["a", "b"][:seed]}]
        return parquet({"image": [{"bytes": png(seed), "path": None}], "answers": answers})

    files = {"en/train/0000.parquet": rows(1), "en/test/0000.parquet": rows(2)}
    commit = hub.push(
        "lab/set", files | {"fr/train/0000.parquet": ""}, branch="refs/convert/parquet"
    )
    url = "https://huggingface.co/datasets/lab/set/tree/refs%2Fconvert%2Fparquet"
    repository = {"@type": "cr:FileObject", "@id": "repo", "encodingFormat": "git+https"}
    texts = field("en/answers/text", "Text", "files", {"jsonPath": "text"}, column="answers")
    split = {"regex": "en/(?:partial-)?(train|test)/.+parquet$"}
    record_set = records(
        field("en/split", "Text", "files", split, fileProperty="fullpath"),
        field("en/image", "ImageObject", "files", {"jsonPath": "bytes"}, column="image"),
        {"@type": "cr:Field", "@id": "en/answers", "subField": [texts | {"repeated": True}]},
    )
    files = [repository | {"contentUrl": url}, file_set("en/*/*.parquet", "repo")]
    assert drafted(document(files, record_set))["mirrors"] == [f"hf://datasets/lab/set@{commit}/"]
    assert built()["train"]["image"].shape == (1, 4, 6, 3)
    assert list(dataprep.load("out.hdf5", "test")[0]["answers_text"]) == ["a", "b"]


def test_the_default_record_set_is_the_one_that_no_other_refers_to():
    path = document(*joined())
    assert list(drafted(path)["sources"]) == ["title", "by", "name"]
    assert "record set users" in left_out()
    assert lists(built(f"{path} --config users"), "name") == {"all": ["Ann", "Bo"]}
    assert "there is no record set 'user'" in error_of(f"init {path} --config user")


def test_rows_without_a_partner_are_named():
    assert lists(built(document(*joined("id,name\nb,Bo\n"))), "title") == {"all": ["x", "z"]}
    assert "the rows whose by is a" in left_out()


def test_a_join_to_several_rows_is_left_out():
    path = document(*joined("id,name\na,Ann\nb,Bo\nb,Bea\n"))
    assert list(built(path)["all"]) == ["title", "by"]
    assert "field name (its table has several rows for one key)" in left_out()


def test_a_field_that_a_recipe_cannot_say_is_named():
    files, rows = table()
    rows["field"].append(field("rows/odd", "Text", "a.csv", {"replace": "a/b"}, column="id"))
    assert list(built(document(files, rows))["all"]) == ["id", "size"]
    assert "field odd (it has the transform `replace`)" in left_out()


def test_record_sets_that_are_no_dataset():
    files, rows = table()
    other = records(field("other/id", "Text", "a.csv", column="id"))
    assert "--config: rows, other" in error_of(f"init {document(files, rows, other)}")
    assert "no record sets" in error_of(f"init {document(files)}")
    path = document(*joined_to_rows_in_the_document())
    assert "'users': its rows are written in the document" in error_of(
        f"init {path} --config users"
    )


def test_a_file_with_another_hash_is_refused():
    path = document(*table(sha256="0" * 64))
    assert "0" * 64 in error_of(f"init {path}")


@pytest.mark.parametrize("place", ["../private.csv", "{}/private.csv", "file://{}/private.csv"])
def test_a_document_cannot_name_a_file_outside_its_folder(place, tmp_path, web):
    Path("private.csv").write_text("id,size\nsecret,1\n")
    path = document(*table(data=None, contentUrl=place.format(tmp_path)))
    message = error_of(f"init {path}")
    assert "outside the document's folder" in message or "no address on the web" in message
    Path(path).rename(web.folder / "croissant.json")
    message = error_of(f"init {web.url}/croissant.json")
    assert "404" in message or "no address on the web" in message


def test_a_link_does_not_lead_out_of_the_folder():
    Path("private.csv").write_text("id,size\nsecret,1\n")
    path = document(*table(data=None))
    Path("set/a.csv").symlink_to("../private.csv")
    assert "outside the document's folder" in error_of(f"init {path}")


def test_a_split_s_name_stays_text():
    name = "a') or ('b"
    files = [file("a.csv", f"n,split\n1,{name}\n2,test\n")]
    columns = (
        field("r/n", "Integer", "a.csv", column="n"),
        field("r/split", "Text", "a.csv", column="split"),
    )
    assert lists(built(document(files, records(*columns))), "n") == {name: [1], "test": [2]}


def test_a_table_that_quotes_a_document_is_a_table():
    quoted = Path(document(*table())).read_text()
    Path("a.json").write_text(json.dumps({"n": 1, "text": quoted}))
    assert "from: a.json" in run("init a.json").stdout
    assert "--config is for" in run("init a.json --config a", status=2).stderr

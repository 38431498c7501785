"""croissant.json: the export in MLCommons' Croissant, version 1.1."""

import json
from typing import Any

from dataprep.exporting.columns import value_type, written_form
from dataprep.exporting.manifest import ExportedSource, ExportManifest
from dataprep.exporting.names import identifiers

_TERMS = """arrayShape citeAs column containedIn equivalentProperty extract field fileObject
    fileProperty fileSet format includes isArray isLiveDataset jsonPath key md5 parentField path
    recordSet references regex repeated replace samplingRate separator source subField transform"""
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "name": {"@container": "@language"},
    "description": {"@container": "@language"},
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_PARQUET = "application/x-parquet"
_FILES = {"@id": "parquet-files"}


def render_croissant(manifest: ExportManifest) -> str:
    about = manifest.about
    optional = {"url": about.homepage, "license": about.license, "citeAs": about.citation}
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": about.name,
        "description": about.description or f"{about.name}, exported by dataprep.",
        **{key: value for key, value in optional.items() if value},
        "distribution": _distribution(manifest),
        "recordSet": _record_sets(manifest),
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _distribution(manifest: ExportManifest) -> list[dict[str, Any]]:
    files = [
        {
            "@type": "cr:FileObject",
            "@id": f"file-{number}",
            "name": path.removeprefix("data/"),
            "contentUrl": path,
            "contentSize": f"{file.size} B",
            "encodingFormat": _PARQUET,
            "sha256": file.sha256,
        }
        for number, (path, file) in enumerate(manifest.files.items())
    ]
    every = {"name": _FILES["@id"], "encodingFormat": _PARQUET, "includes": "data/*.parquet"}
    return [{"@type": "cr:FileSet", **_FILES, **every}, *files]


def _record_sets(manifest: ExportManifest) -> list[dict[str, Any]]:
    """The examples, the names of the splits, and the names of each source's classes."""
    ids = identifiers(manifest.sources)
    split_field = _field(
        "examples/split-name" if "split" in ids.values() else "examples/split",
        "sc:Text",
        source={
            "fileSet": _FILES,
            "extract": {"fileProperty": "filename"},
            # mlcroissant turns this into a glob to filter by, and applies it to its own result.
            "transform": {"regex": "^([^-]+)(?:-.*)?$"},
        },
        references={"field": {"@id": "splits/name"}},
    )
    fields = [_source_field(name, ids[name], each) for name, each in manifest.sources.items()]
    splits = [{"splits/name": split} for split in manifest.splits]
    return [
        _record_set("examples", [split_field, *fields]),
        _record_set(
            "splits",
            [_field("splits/name", "sc:Text")],
            dataType="cr:Split",
            key={"@id": "splits/name"},
            data=splits,
        ),
        *(
            _classes(ids[name], each.classes)
            for name, each in manifest.sources.items()
            if each.classes
        ),
    ]


def _source_field(name: str, identifier: str, source: ExportedSource) -> dict[str, Any]:
    more: dict[str, Any] = {"source": {"fileSet": _FILES, "extract": {"column": name}}}
    if source.encoded:
        more["source"]["transform"] = {"jsonPath": "bytes"}
        kind = "sc:AudioObject" if source.encoded == "flac" else "sc:ImageObject"
        return _field(f"examples/{identifier}", kind, **more)
    if shape := written_form(source)[1]:
        more |= {"isArray": True, "arrayShape": ",".join(str(length or -1) for length in shape)}
    if source.written_as == "labels":
        more["description"] = f"Labels, which the record set {identifier}-classes names."
    return _field(f"examples/{identifier}", _data_type(value_type(source)), **more)


def _data_type(name: str) -> str:
    plain = {"string": "sc:Text", "bool": "sc:Boolean"}
    return plain.get(name) or f"cr:{name.capitalize().replace('Uint', 'UInt')}"


def _classes(identifier: str, names: list[str]) -> dict[str, Any]:
    label, name = f"{identifier}-classes/label", f"{identifier}-classes/name"
    return _record_set(
        f"{identifier}-classes",
        [_field(label, "sc:Integer"), _field(name, "sc:Text")],
        dataType="sc:Enumeration",
        key={"@id": label},
        data=[{label: number, name: text} for number, text in enumerate(names)],
    )


def _record_set(identifier: str, fields: list[dict[str, Any]], **more: Any) -> dict[str, Any]:
    return {"@type": "cr:RecordSet", "@id": identifier, "name": identifier, "field": fields, **more}


def _field(identifier: str, data_type: str, **more: Any) -> dict[str, Any]:
    name = identifier.partition("/")[2]
    return {"@type": "cr:Field", "@id": identifier, "name": name, "dataType": data_type, **more}

"""A document's file objects and file sets, as paths in a recipe."""

import os
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote, urljoin

from dataprep.download import Settings, is_url
from dataprep.download.huggingface import WEBSITE, endpoint
from dataprep.download.urls import file_name, without_user
from dataprep.draft.hubs.contract import HubFile
from dataprep.draft.hubs.croissant.document import (
    Document,
    Node,
    UnsupportedError,
    id_of,
    types_of,
)
from dataprep.draft.hubs.huggingface import repository_files
from dataprep.draft.hubs.metadata import as_hash, as_list, as_text
from dataprep.errors import DataprepError
from dataprep.patterns import glob, natural


@dataclass(frozen=True)
class Place:
    """Where the files of a file object or a file set are."""

    paths: list[str]
    roots: list[str]
    """What comes before a file's own path: the archives that hold them, each with a last `/`."""
    media_types: list[str]


class Resources:
    def __init__(self, document: Document, address: str, settings: Settings) -> None:
        self._nodes, self._address, self._settings = document.resources, address, settings
        self._places: dict[str, Place | None] = {}
        self.files: dict[str, HubFile] = {}
        """Those of every resource that was asked for."""

    def place(self, id: str) -> Place:
        if id not in self._nodes:
            raise UnsupportedError(f"the document has no file '{id}'")
        if id not in self._places:
            self._places[id] = None
            try:
                self._places[id] = self._find(self._nodes[id])
            finally:
                if self._places[id] is None:
                    del self._places[id]
        if (place := self._places[id]) is None:
            raise DataprepError(f"the file '{id}' is contained in itself")
        return place

    def _find(self, node: Node) -> Place:
        media_types = [as_text(each).lower() for each in as_list(node.get("encodingFormat"))]
        containers = [id_of(each) for each in as_list(node.get("containedIn"))]
        is_set = "FileSet" in types_of(node, "@type") or "includes" in node
        includes = [
            as_text(each) for each in as_list(node.get("includes" if is_set else "contentUrl"))
        ]
        if not includes:
            raise UnsupportedError(f"the document does not say where '{id_of(node)}' is")
        if not containers and not is_set:
            return Place([self._add(self._file_object(node, includes[0]))], [""], media_types)
        excludes = [as_text(each) for each in as_list(node.get("excludes"))]
        repositories = [files for id in containers if (files := self._repository(id))]
        if repositories or not containers:
            files = [file for listed in repositories for file in listed] or self._beside(includes)
            names = [self._add(file) for file in _chosen(files, includes, excludes)]
            if not names:
                raise DataprepError(f"no file matches {includes[0]}")
            return Place(names, [""], media_types)
        if excludes:
            raise UnsupportedError(f"'{id_of(node)}' has `excludes` within an archive")
        roots = [f"{path}/" for id in containers for path in self.place(id).paths]
        inside = [_as_glob(each) if is_set else each.removeprefix("./") for each in includes]
        return Place([root + path for root in roots for path in inside], roots, media_types)

    def _add(self, file: HubFile) -> str:
        """Returns its name, which differs from that of every other file."""
        name, number = file.name, 1
        while name in self.files and self.files[name].url != file.url:
            name = f"{(number := number + 1)}/{file.name}"
        self.files.setdefault(name, replace(file, name=name))
        return name

    def _file_object(self, node: Node, location: str) -> HubFile:
        hash = as_hash("sha256", node.get("sha256")) or as_hash("md5", node.get("md5"))
        if is_url(location):
            return HubFile(file_name(location), location, hash)
        name = posixpath.normpath(location)
        if is_url(self._address):
            url = urljoin(without_user(self._address), location)
            return HubFile(file_name(url) if name.startswith(("/", "..")) else name, url, hash)
        return replace(self._local(name), hash=hash)

    def _local(self, name: str) -> HubFile:
        folder = Path(self._address).parent
        if not Path(os.path.realpath(folder / name)).is_relative_to(folder.resolve()):
            raise DataprepError(f"it names '{name}', which is outside the document's folder")
        path = (folder / name).as_posix()
        return HubFile(name, f"./{path}" if path.startswith("~") else path)

    def _beside(self, includes: list[str]) -> list[HubFile]:
        if is_url(self._address):
            raise UnsupportedError(
                f"a web server cannot list {includes[0]}. Download the dataset's folder first"
            )
        names = [file.name for file in glob("**", str(Path(self._address).parent))]
        return [self._local(name) for name in names if _is_included(name, includes)]

    def _repository(self, id: str) -> list[HubFile]:
        """The files of a resource that is a repository on Hugging Face. None for any other."""
        node = self._nodes.get(id, {})
        if "git+https" not in as_list(node.get("encodingFormat")):
            return []
        hub = f"(?:{re.escape(WEBSITE)}|{re.escape(endpoint())})"
        form = hub + r"/datasets/([\w.-]+/[\w.-]+)(?:/tree/(.+?))?/?"
        if not (match := re.fullmatch(form, as_text(node.get("contentUrl")))):
            raise UnsupportedError(f"'{id}' is a git repository outside Hugging Face")
        return repository_files(match[1], unquote(match[2] or "main"), self._settings)


def _is_included(name: str, patterns: Iterable[str]) -> bool:
    """In Croissant, `*` also matches `/`."""
    return any(fnmatchcase(name, pattern.removeprefix("./")) for pattern in patterns)


def _chosen(files: list[HubFile], includes: list[str], excludes: list[str]) -> list[HubFile]:
    kept = [
        f for f in files if _is_included(f.name, includes) and not _is_included(f.name, excludes)
    ]
    return sorted(kept, key=lambda file: natural(file.name))


def _as_glob(pattern: str) -> str:
    """Our glob for a pattern within an archive. A `*` that starts a name may cross folders."""
    parts = re.sub(r"\(([^()]*\|[^()]*)\)", _as_braces, pattern.removeprefix("./")).split("/")
    return "/".join(f"**/{part}" if re.match(r"\*(?!\*$)", part) else part for part in parts)


def _as_braces(alternatives: re.Match[str]) -> str:
    return "{" + alternatives[1].replace("|", ",") + "}"

"""A stand-in for the Hugging Face Hub. The tests also put the Hub's own clients to it."""

import hashlib
import json
import re
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, quote, unquote, urlsplit

from tests.support.servers.scripted import Request, _serving

TOKEN = "hf_RightToken123"
STRANGERS_TOKEN = "hf_StrangersToken456"
"""A valid token, of a user who has been given access to nothing."""

_ROUTE = re.compile(r"(/api)?/datasets/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)(?:/(.*))?)?")


@dataclass
class Repository:
    access: str
    commits: dict = field(default_factory=dict)
    """The files of each commit, by its id."""
    branches: dict = field(default_factory=dict)


class MockHub:
    """Large files redirect to a second server, as they do to the Hub's store."""

    def __init__(self):
        self.repositories, self.blobs = {}, {}
        self.requests, self.store_requests = [], []
        self.page_size, self.has_api = 3, True
        self.refusals = deque()
        """The status and headers with which to answer the next requests."""

    def push(self, name, files, access="public", branch="main"):
        """Makes a commit of these files, and returns its id."""
        files = {k: v.encode() if isinstance(v, str) else v for k, v in sorted(files.items())}
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        repository = self.repositories.setdefault(name, Repository(access))
        repository.commits[commit], repository.branches[branch] = files, commit
        self.blobs |= {_sha256(data): data for data in files.values()}
        return commit

    def answer(self, request, body):
        """The status, headers and body of the reply."""
        self.requests.append(request)
        if self.refusals:
            return *self.refusals.popleft(), b""
        url = urlsplit(request.path)
        if not (route := _ROUTE.fullmatch(url.path)) or (route[1] and not self.has_api):
            return 404, {}, b""
        _, name, action, revision, path = (unquote(part or "") for part in route.groups())
        if refusal := self._refusal(name, action, request.headers.get("authorization")):
            return refusal
        repository = self.repositories[name]
        commit = repository.branches.get(revision or "main", revision)
        if (files := repository.commits.get(commit)) is None:
            return _error(404, "RevisionNotFound")
        if action == "resolve":
            return self._file(files, path, commit)
        if action == "tree":
            return self._tree(files, path, url)
        if action == "paths-info":
            asked = parse_qs(body.decode()).get("paths", [])
            return _json([entry for entry in _entries(files) if entry["path"] in asked])
        siblings = [{"rfilename": path} for path in files]
        return _json({"id": name, "sha": commit, "gated": False, "siblings": siblings})

    def answer_from_store(self, request, _):
        self.store_requests.append(request)
        return 200, {}, self.blobs[urlsplit(request.path).path[1:]]

    def _refusal(self, name, action, authorization):
        token = authorization and authorization.removeprefix("Bearer ")
        if token not in (None, TOKEN, STRANGERS_TOKEN):
            return 401, {"X-Error-Message": "Invalid credentials in Authorization header"}, b""
        access = self.repositories[name].access if name in self.repositories else None
        if access is None or (access == "private" and token != TOKEN):
            anonymous = 401, {"X-Error-Message": "Invalid username or password."}, b""
            return _error(404, "RepoNotFound") if token else anonymous
        if access == "gated" and action == "resolve" and token != TOKEN:
            return _error(403 if token else 401, "GatedRepo")
        return None

    def _file(self, files, path, commit):
        headers = {"X-Repo-Commit": commit}
        if path not in files:
            return 404, headers | {"X-Error-Code": "EntryNotFound"}, b""
        data = files[path]
        if not _is_large(path):
            return 200, headers | {"ETag": f'"{_git_id(data)}"'}, data
        headers |= {"X-Linked-Etag": f'"{_sha256(data)}"', "X-Linked-Size": len(data)}
        return 302, headers | {"Location": f"{self.store}/{_sha256(data)}?Signature=s"}, b""

    def _tree(self, files, folder, url):
        query, prefix = parse_qs(url.query), f"{folder}/" if folder else ""
        recursive = query.get("recursive", [""])[0].lower() == "true"
        entries = [entry for entry in _entries(files) if entry["path"].startswith(prefix)]
        entries = [e for e in entries if recursive or "/" not in e["path"].removeprefix(prefix)]
        if folder and not entries:
            return _error(404, "EntryNotFound")
        start = int(query.get("cursor", [0])[0])
        status, headers, body = _json(entries[start : (stop := start + self.page_size)])
        if stop < len(entries):
            following = f"{self.url}{url.path}?recursive={recursive}&cursor={quote(str(stop))}"
            headers["Link"] = f'<{following}>; rel="next"'
        return status, headers, body


def _entries(files):
    folders = {path[: cut.start()] for path in files for cut in re.finditer("/", path)}
    entries = [
        {"type": "directory", "path": p, "size": 0, "oid": "0" * 40} for p in sorted(folders)
    ]
    for path, data in files.items():
        entry = {"type": "file", "path": path, "size": len(data), "oid": _git_id(data)}
        lfs = {"oid": _sha256(data), "size": len(data), "pointerSize": 130}
        entries.append(entry | ({"lfs": lfs} if _is_large(path) else {}))
    return entries


def _is_large(path):
    return path.endswith((".parquet", ".arrow", ".zip", ".png", ".wav"))


def _sha256(data):
    return hashlib.sha256(data).hexdigest()


def _git_id(data):
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def _json(value):
    return 200, {"Content-Type": "application/json"}, json.dumps(value).encode()


def _error(status, code):
    return status, {"X-Error-Code": code}, b""


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, answer, *arguments):
        self.answer = answer
        with suppress(OSError):
            super().__init__(*arguments)

    def log_message(self, *_):
        pass

    def do_GET(self):
        request = Request(self.path, {name.lower(): text for name, text in self.headers.items()})
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, body = self.answer(request, sent)
        span = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if span and status == 200:
            start, size = int(span[1]), len(body)
            status, body = 206, body[start : int(span[2] or size) + 1]
            headers = headers | {"Content-Range": f"bytes {start}-{start + len(body) - 1}/{size}"}
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_GET


@contextmanager
def serving_hub():
    hub = MockHub()
    with (
        _serving(partial(_Handler, hub.answer)) as hub.url,
        _serving(partial(_Handler, hub.answer_from_store)) as hub.store,
    ):
        yield hub

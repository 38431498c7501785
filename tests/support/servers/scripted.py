"""HTTP servers in this process: a plain one, and one that misbehaves to order."""

import hashlib
import re
import socket
import struct
import threading
from collections import deque
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.support.servers.programs import Site


@dataclass
class Act:
    """How to answer one request. By default: correctly, with an ETag and ranges."""

    status: int | None = None
    body: bytes | None = None
    """Sent in place of the file, this once."""
    becomes: bytes | None = None
    """The file changes for good, just before the answer."""
    headers: dict = field(default_factory=dict)
    """Added to the usual ones. None as a value removes one."""
    ranges: bool = True
    if_range: bool = True
    most: int | None = None
    """The longest range that is granted."""
    chunked: bool = False
    cut: int | None = None
    """After this many bytes, do as `then` says: `close`, `reset` or `hang`."""
    then: str = "close"
    mute: bool = False
    """Do as `then` says without answering at all."""


def redirect(to, **headers):
    return Act(status=302, headers={"Location": to, **headers})


def attachment(name, **options):
    """The file, with a name for it."""
    return Act(headers={"Content-Disposition": f'attachment; filename="{name}"'}, **options)


@dataclass
class Request:
    path: str
    headers: dict
    sent: int = 0


class ScriptedServer:
    """`put` a file with the acts of its first requests. Later ones get `usually`, which is an
    act or a function from the `Request` to one."""

    def __init__(self, tls=None):
        self.requests, self.files, self.closing = [], {}, threading.Event()
        self._stack, self._tls = ExitStack(), tls

    def put(self, name, data, *acts, usually=None):
        self.files[f"/{name}"] = [data, deque(acts), usually or Act()]
        return f"{self.url}/{name}"

    def __enter__(self):
        self.url = self._stack.enter_context(_serving(partial(_Actor, self), self._tls))
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._stack.close()


class _Actor(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, script, *arguments):
        self.script = script
        with suppress(OSError):  # The client may hang up whenever it likes.
            super().__init__(*arguments)

    def log_message(self, *_):
        pass

    def do_GET(self):
        request = Request(self.path, dict(self.headers))
        self.script.requests.append(request)
        path = re.sub(r"^http://[^/]*|\?.*", "", self.path)  # A proxy is sent the whole URL.
        file = self.script.files.get(path, [b"", deque(), Act(status=404)])
        try:
            act = file[1].popleft()
        except IndexError:
            act = file[2](request) if callable(file[2]) else file[2]
        if act.becomes is not None:
            file[0] = act.becomes
        if not act.mute:
            self._answer(act, file[0], request)
        self._end(act)

    def _answer(self, act, data, request):
        status, headers, body = self._correct_answer(act, data)
        length = {"Transfer-Encoding": "chunked"} if act.chunked else {"Content-Length": len(body)}
        self.send_response(status)
        for name, value in (headers | length | {"Connection": "close"} | act.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        whole, body = act.cut is None or act.cut >= len(body), body[: act.cut]
        for start in range(0, len(body), 2**16):
            part = body[start : start + 2**16]
            self.wfile.write(b"%x\r\n%b\r\n" % (len(part), part) if act.chunked else part)
            request.sent += len(part)
        if act.chunked and whole:
            self.wfile.write(b"0\r\n\r\n")

    def _correct_answer(self, act, data):
        if act.status or act.body is not None:
            return act.status or 200, {}, act.body or b""
        headers = {"ETag": f'"{hashlib.sha1(data).hexdigest()}"', "Accept-Ranges": "bytes"}
        headers |= act.headers
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        condition = self.headers.get("If-Range") if act.if_range else None
        current = condition in (None, headers["ETag"], headers.get("Last-Modified"))
        if not (asked and act.ranges and current):
            return 200, headers, data
        start = int(asked[1])
        if start >= len(data):
            return 416, {"Content-Range": f"bytes */{len(data)}"}, b""
        body = data[start : int(asked[2]) + 1 if asked[2] else None][: act.most]
        headers["Content-Range"] = f"bytes {start}-{start + len(body) - 1}/{len(data)}"
        return 206, headers, body

    def _end(self, act):
        self.close_connection = True
        if act.then == "hang":
            self.script.closing.wait()
        elif act.then == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()


@contextmanager
def serving_folder(folder):
    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def log_request(self, *_):
            site.requests.append(self.path)

    with _serving(partial(Handler, directory=folder)) as url:
        site = Site(folder, url)
        yield site


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def _serving(handler, tls=None):
    with _Server(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

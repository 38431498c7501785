"""HTTP and HTTPS. Section numbers are those of RFC 9110."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

import requests
import urllib3

from dataprep.download import google_drive, huggingface
from dataprep.download.failures import DownloadError, RetryableError
from dataprep.download.http_headers import check_status, strong_validator, suggested_name, timestamp
from dataprep.download.remote_file import CHUNK_BYTES, Metadata, Reply
from dataprep.download.tokens import Tokens
from dataprep.download.urls import scheme_of
from dataprep.version import __version__

_MOST_PAGES = 5
_MOST_PAGE_BYTES = 2**20


class Session(requests.Session):
    def __init__(self) -> None:
        super().__init__()
        self._tokens = Tokens()
        # Some hosts refuse the user agents of well-known libraries.
        self.headers["User-Agent"] = f"dataprep/{__version__}"
        self.headers["Accept-Encoding"] = "identity"

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Adds the server's own token to each request, including those of redirects.

        requests drops the header when a redirect leaves the server.
        """
        if token := self._tokens.for_url(request.url or ""):
            request.headers["Authorization"] = f"Bearer {token}"
        return super().send(request, **options)


class Http:
    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout = url, timeout
        self._session = Session()

    @contextmanager
    def open(self, start: int, stop: int | None, version: str | None) -> Iterator[Reply]:
        headers = {}
        if start or stop:
            headers["Range"] = f"bytes={start}-{stop - 1 if stop else ''}"
            if version:
                headers["If-Range"] = version
        # Always from the first URL: the signed one that it leads to may have expired.
        url = huggingface.http_url(self._url) if scheme_of(self._url) == "hf" else self._url
        for _ in range(_MOST_PAGES):
            with self._get(url, headers) as response:
                reply = self._reply(response, version)
                if _is_web_page(response) and google_drive.is_link(url):
                    page = _first_bytes(reply.chunks)
                    if link := google_drive.next_url(response.url, page.decode(errors="replace")):
                        url = link
                        continue
                    reply = replace(reply, chunks=chain([page], reply.chunks))
                check_status(response)
                yield reply
                return
        raise DownloadError("Google Drive keeps asking for confirmation. Try the URL in a browser")

    def close(self) -> None:
        self._session.close()

    def _get(self, url: str, headers: dict[str, str]) -> requests.Response:
        with self._translating_errors():
            response = self._session.get(url, headers=headers, stream=True, timeout=self._timeout)
        if response.status_code == 416 and headers:  # The file has shrunk, so start again.
            response.close()
            return self._get(url, {})
        return response

    def _reply(self, response: requests.Response, asked_version: str | None) -> Reply:
        headers, version = response.headers, strong_validator(response)
        start, size = 0, response.raw.length_remaining
        if partial := response.status_code == 206:
            span = re.fullmatch(
                r"bytes[ =](\d+)-\d+/(?:(\d+)|\*)", headers.get("Content-Range", "")
            )
            if span is None:
                raise RetryableError("the server sent a part of the file without saying which")
            start, size = int(span[1]), int(span[2]) if span[2] else None
            if timestamp(asked_version) and not ("ETag" in headers or "Last-Modified" in headers):
                version = asked_version  # It has to repeat a tag, but not a date (15.3.7).
        encoding = headers.get("Content-Encoding", "").lower().replace("identity", "")
        end_marked = size is not None or response.raw.chunked
        media_type = headers.get("Content-Type", "")
        metadata = Metadata(
            size, version, encoding, media_type, end_marked, suggested_name(response)
        )
        ranges = partial or headers.get("Accept-Ranges") == "bytes"
        return Reply(metadata, start, self._chunks(response), ranges)

    def _chunks(self, response: requests.Response) -> Iterator[bytes]:
        # `read1` hands over what has arrived, where `read` would lose it with the connection.
        with self._translating_errors():
            while chunk := response.raw.read1(CHUNK_BYTES, decode_content=False):
                yield chunk

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """The libraries' own messages quote the URL with its secrets, so they are dropped."""
        try:
            yield
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise translate(error, self._timeout) from None


def _is_web_page(response: requests.Response) -> bool:
    is_html = response.headers.get("Content-Type", "").startswith("text/html")
    return is_html and "Content-Disposition" not in response.headers


def _first_bytes(chunks: Iterator[bytes]) -> bytes:
    page = b""
    while len(page) < _MOST_PAGE_BYTES and (chunk := next(chunks, b"")):
        page += chunk
    return page


def translate(error: BaseException, timeout: float) -> DownloadError:
    if isinstance(error, requests.TooManyRedirects):
        return DownloadError("the server redirects in a circle, perhaps for lack of a login")
    if isinstance(error, ValueError):
        return DownloadError("the URL, a redirect or the proxy setting is not a valid address")
    if type(error) is OSError:  # A CA bundle that is not there.
        return DownloadError(str(error))
    party = "the proxy" if isinstance(error, requests.exceptions.ProxyError) else "the server"
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, ssl.SSLCertVerificationError):
        return DownloadError(
            f"{party}'s certificate is not trusted ({error.verify_message}). "
            "If your site has its own authority, name its file in REQUESTS_CA_BUNDLE"
        )
    if isinstance(error, TimeoutError):
        return RetryableError(f"{party} was silent for {timeout:g} s")
    if isinstance(error, OSError):
        return RetryableError(f"the connection to {party} failed ({error.strerror or error})")
    return RetryableError("the connection closed before the end of the file")

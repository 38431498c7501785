"""HTTP and HTTPS. Section numbers are those of RFC 9110."""

import re
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from http.client import responses
from urllib.parse import urlsplit

import requests
import urllib3

from dataprep.download.failures import DownloadError, RetryableError
from dataprep.download.remote_file import Metadata, Reply
from dataprep.version import __version__

# The most that a killed process can have received and not yet written.
_CHUNK = 250_000
_RETRYABLE_STATUSES = (408, 425, 429, 500, 502, 503, 504, *range(520, 525))
_LOGIN = "Check the login (in the URL or ~/.netrc), or whether a signed link has expired"
_HINTS = {401: _LOGIN, 403: _LOGIN, 404: "Check the URL", 407: "Check the proxy's login"}


class Http:
    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout = url, timeout
        self._session = requests.Session()
        # Some hosts refuse the user agents of well-known libraries.
        self._session.headers["User-Agent"] = f"dataprep/{__version__}"
        self._session.headers["Accept-Encoding"] = "identity"

    @contextmanager
    def open(self, start: int, stop: int | None, version: str | None) -> Iterator[Reply]:
        headers = {}
        if start or stop:
            headers["Range"] = f"bytes={start}-{stop - 1 if stop else ''}"
            if version:
                headers["If-Range"] = version
        response = self._get(headers)
        if response.status_code == 416:  # The file has shrunk, so start again.
            response.close()
            response = self._get({})
        with response:
            _check_status(response)
            yield self._reply(response, version)

    def _get(self, headers: dict[str, str]) -> requests.Response:
        # Always from the first URL: the signed one that it leads to may have expired.
        with self._translating_errors():
            return self._session.get(self._url, headers=headers, stream=True, timeout=self._timeout)

    def _reply(self, response: requests.Response, asked_version: str | None) -> Reply:
        headers, version = response.headers, _version(response)
        start, size = 0, response.raw.length_remaining
        if partial := response.status_code == 206:
            span = re.fullmatch(
                r"bytes[ =](\d+)-\d+/(?:(\d+)|\*)", headers.get("Content-Range", "")
            )
            if span is None:
                raise RetryableError("the server sent a part of the file without saying which")
            start, size = int(span[1]), int(span[2]) if span[2] else None
            if _seconds(asked_version) and not ("ETag" in headers or "Last-Modified" in headers):
                version = asked_version  # It has to repeat a tag, but not a date (15.3.7).
        encoding = headers.get("Content-Encoding", "").lower().replace("identity", "")
        end_marked = size is not None or response.raw.chunked
        metadata = Metadata(size, version, encoding, headers.get("Content-Type", ""), end_marked)
        ranges = partial or headers.get("Accept-Ranges") == "bytes"
        return Reply(metadata, start, self._chunks(response), ranges)

    def _chunks(self, response: requests.Response) -> Iterator[bytes]:
        # `read1` hands over what has arrived, where `read` would lose it with the connection.
        with self._translating_errors():
            while chunk := response.raw.read1(_CHUNK, decode_content=False):
                yield chunk

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """The libraries' own messages quote the URL with its secrets, so they are dropped."""
        try:
            yield
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise _translate(error, self._timeout) from None


def _translate(error: BaseException, timeout: float) -> DownloadError:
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


def _check_status(response: requests.Response) -> None:
    status = response.status_code
    if status in (200, 203, 206):
        return
    host = f" from {urlsplit(response.url).hostname}" if response.history else ""
    message = f"HTTP {status} {responses.get(status, '')}".strip() + host
    if status not in _RETRYABLE_STATUSES:
        raise DownloadError(f"{message}. {_HINTS[status]}" if status in _HINTS else message)
    after = response.headers.get("Retry-After", "").strip()
    now = _seconds(response.headers.get("Date")) or time.time()
    wait = float(after) if after.isdecimal() else (_seconds(after) or now) - now
    raise RetryableError(
        f"{message}, with a request to wait {wait:.0f} s" if wait > 0 else message, wait
    )


def _version(response: requests.Response) -> str | None:
    """A strong validator (8.8.1), the only kind that allows joining ranges (13.1.5)."""
    headers = response.headers
    if tag := headers.get("ETag"):
        return None if tag.startswith("W/") else tag
    modified, now = _seconds(headers.get("Last-Modified")), _seconds(headers.get("Date"))
    # A file can change twice within the second that its date names (8.8.2.2).
    is_strong = modified is not None and now is not None and now - modified >= 1
    return headers["Last-Modified"] if is_strong else None


def _seconds(date: str | None) -> int | None:
    parsed = parsedate_tz(date)
    return mktime_tz(parsed) if parsed else None

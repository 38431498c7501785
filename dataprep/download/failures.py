"""The errors of a download, and the checks of its content that raise them."""

import re

from dataprep.compression import SUFFIXES
from dataprep.download.remote import Fetched, Remote
from dataprep.download.urls import redact
from dataprep.errors import DataprepError

_PAGE = rb"(?is)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+" + (
    rb"<(!doctype\s+html|html|head|body|title|meta|script|h1)[\s>]"
)
_TITLE = rb"(?i)<title[^>]*>([^<]{1,200})<"
_ARCHIVE_SUFFIXES = (*SUFFIXES, ".tgz", ".tar", ".zip")


class DownloadError(Exception):
    """One URL or path did not give the file. Unless it is a `RetryableError`, we try the next."""


class NotFoundError(DownloadError):
    """The server answered, and has no such file."""


class AbsentError(DataprepError):
    """Every URL of a file gave a `NotFoundError`."""


Failures = dict[str, str | DownloadError]


class RetryableError(DownloadError):
    """A temporary error. `wait` is how many seconds the server asked us to wait, if any."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


def check_not_page(remote: Remote, head: bytes, media_type: str = "") -> None:
    """Refuse a file whose first bytes are those of a web page, unless a page was asked for."""
    name = remote.file_name.lower()
    bare_text = media_type.startswith("text/html") and head.isascii() and b"\0" not in head
    if name.endswith((".html", ".htm", ".xhtml")):
        return
    if re.match(_PAGE, head) or (bare_text and name.endswith(_ARCHIVE_SUFFIXES)):
        title = re.search(_TITLE, head)
        titled = f" (titled {title[1].decode(errors='replace').strip()!r})" if title else ""
        raise DownloadError(
            f"a web page{titled} came instead of the file, probably about a login, a quota or "
            "trying later. Open the URL in a browser to see what it asks for"
        )


def check_size(remote: Remote, size: int | None) -> None:
    if remote.size is not None and size is not None and size != remote.size:
        raise DownloadError(
            f"expected {remote.size:,} bytes, found {size:,}. "
            "If the file was meant to change, correct its `size` and hash"
        )


def check_hash(remote: Remote, file: Fetched, surely_whole: bool = True) -> None:
    if remote.hash in (None, file.hash):
        return
    cause = "has changed at its source" if surely_whole else "was cut short"
    raise DownloadError(
        f"wrong hash ({file.path.stat().st_size:,} bytes)\n"
        f"    expected {remote.hash}\n"
        f"    found    {file.hash}\n"
        f"    Most likely the file {cause}, or the hash is that of another file.\n"
        "    If you trust this file, put the hash found in place of the one expected"
    )


def download_failed(remote: Remote, failures: Failures) -> DataprepError:
    lines = [f"\n  {redact(place)}: {what}." for place, what in failures.items()]
    absent = lines and all(isinstance(failures.get(url), NotFoundError) for url in remote.urls)
    kind = AbsentError if absent else DataprepError
    return kind(f"cannot get {remote}:" + ("".join(lines) or " it has no URL."))

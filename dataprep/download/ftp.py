"""FTP (RFC 959, and RFC 3659 for sizes, dates and resuming).

fsspec is not used for this. It takes a file's size from the folder's listing, which for a symbolic
link is the length of the link, and then stops reading there.
"""

import ftplib
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import unquote, urlsplit

from dataprep.download.failures import DownloadError, RetryableError
from dataprep.download.remote_file import CHUNK_BYTES, Metadata, Reply
from dataprep.download.urls import without_user
from dataprep.errors import printable


class Ftp:
    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout = url, timeout
        self._path = "/" + unquote(without_user(url).partition("://")[2].partition("/")[2])

    @contextmanager
    def open(self, start: int, stop: int | None, version: str | None) -> Iterator[Reply]:
        with ExitStack() as connections:
            with self._translating_errors():
                control = connections.enter_context(closing(ftplib.FTP(timeout=self._timeout)))
                self._log_in(control)
                metadata = self._metadata(control)
                can_resume = _ask(control, "REST 0") is not None
                if not can_resume or version not in (None, metadata.version):
                    start = 0
                data = control.transfercmd(f"RETR {self._path}", start or None)
                connections.enter_context(data)
            # No ranges, and so no extra connections: FTP servers allow each client only a few.
            yield Reply(metadata, start, self._chunks(control, data, metadata), ranges=False)

    def close(self) -> None:
        """No connection outlives `open`."""

    def _log_in(self, control: ftplib.FTP) -> None:
        parts = urlsplit(self._url)
        control.connect(parts.hostname or "", parts.port or ftplib.FTP_PORT)
        control.login(unquote(parts.username or ""), unquote(parts.password or ""))
        control.voidcmd("TYPE I")

    def _metadata(self, control: ftplib.FTP) -> Metadata:
        size = _ask(control, f"SIZE {self._path}")
        return Metadata(int(size) if size else None, _ask(control, f"MDTM {self._path}"))

    def _chunks(
        self, control: ftplib.FTP, data: socket.socket, metadata: Metadata
    ) -> Iterator[bytes]:
        with self._translating_errors():
            while chunk := data.recv(CHUNK_BYTES):
                yield chunk
            data.close()
            if metadata.size is None:  # Then only the server's last reply tells an end from a cut.
                control.voidresp()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError:  # Its message may quote a password.
            raise DownloadError("the URL or the server's reply is not valid") from None
        except ftplib.Error as error:
            message = f"FTP {printable(str(error)).rstrip('.')}"
            permanent = isinstance(error, ftplib.error_perm)
            raise (DownloadError if permanent else RetryableError)(message) from None
        except TimeoutError:
            raise RetryableError(f"the server was silent for {self._timeout:g} s") from None
        except (OSError, EOFError) as error:
            reason = getattr(error, "strerror", None) or "it was closed"
            raise RetryableError(f"the connection to the server failed ({reason})") from None


def _ask(control: ftplib.FTP, command: str) -> str | None:
    """The reply without its code, or None if the server refuses an optional command."""
    try:
        return control.sendcmd(command)[4:].strip()
    except ftplib.error_perm:
        return None

"""Small requests to a service, such as for a list of files. Their replies are not cached."""

import time
from collections.abc import Callable, Container
from typing import Any, TypeVar

import requests
import urllib3

from dataprep.download.failures import DownloadError, RetryableError
from dataprep.download.http import Session, translate
from dataprep.download.http_headers import check_status
from dataprep.download.mirrors import REQUESTED_WAIT_FACTOR
from dataprep.download.settings import Settings
from dataprep.download.urls import redact
from dataprep.errors import DataprepError
from dataprep.progress import note

T = TypeVar("T")


def query(url: str, settings: Settings, expected: Container[int] = ()) -> requests.Response:
    """The reply to a GET. It is a success, or has one of the `expected` statuses.

    A redirect is followed, unless a 302 is expected.
    """
    timeout = settings.patience / 2

    def attempt() -> requests.Response:
        try:
            with Session() as session:
                reply = session.get(url, timeout=timeout, allow_redirects=302 not in expected)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise translate(error, timeout) from None
        if reply.status_code not in expected:
            check_status(reply)
        return reply

    return with_retries(attempt, url, settings)


def json_of(reply: requests.Response) -> Any:
    try:
        return reply.json()
    except (ValueError, RecursionError):
        raise DataprepError(
            f"{redact(reply.url)} sent no JSON, but perhaps a page about a login or maintenance. "
            "Open it in a browser to see."
        ) from None


def with_retries(attempt: Callable[[], T], url: str, settings: Settings) -> T:
    """Repeat a request after temporary errors, for as long as a download would."""
    if settings.offline:
        raise DataprepError(f"--offline forbids asking {redact(url)}")
    deadline = time.monotonic() + settings.patience
    backoff, waited_on_request = settings.patience / 80, 0.0
    while True:
        try:
            return attempt()
        except RetryableError as error:
            waited_on_request += error.wait
            deadline += error.wait
            pause = max(backoff, error.wait)
            asked_too_much = waited_on_request > settings.patience * REQUESTED_WAIT_FACTOR
            if asked_too_much or time.monotonic() + pause > deadline:
                raise DataprepError(
                    f"{redact(url)}: {error}. Run again later, or wait longer with --patience."
                ) from None
            if pause >= 1:
                note(f"{redact(url)}: {error}; trying again in {pause:.0f} s")
            time.sleep(pause)
            backoff *= 2
        except DownloadError as error:
            raise DataprepError(f"{redact(url)}: {error}.") from None

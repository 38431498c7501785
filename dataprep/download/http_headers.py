"""What an HTTP response's status and headers mean. Section numbers are those of RFC 9110."""

import re
import time
from contextlib import suppress
from email.message import Message
from email.utils import collapse_rfc2231_value, mktime_tz, parsedate_tz
from http.client import responses
from urllib.parse import urlsplit

from requests import Response

from dataprep.download import huggingface
from dataprep.download.failures import DownloadError, NotFoundError, RetryableError

# 202 means that the server is still preparing the file.
_RETRYABLE_STATUSES = (202, 408, 425, 429, 500, 502, 503, 504, *range(520, 525))
_LOGIN = (
    "Check the login (in the URL or ~/.netrc), the token (in HF_TOKEN or DATAPREP_TOKENS), "
    "or whether a signed link has expired"
)
_REFUSED_TOKEN = (
    "The token was refused: it may be mistyped, expired or revoked. "
    "Check it in HF_TOKEN or DATAPREP_TOKENS"
)
_HINTS = {401: _LOGIN, 403: _LOGIN, 404: "Check the URL", 407: "Check the proxy's login"}


def check_status(response: Response) -> None:
    status = response.status_code
    if status in (200, 203, 206):
        return
    host = f" from {urlsplit(str(response.url)).hostname}" if response.history else ""
    message = f"HTTP {status} {responses.get(status, '')}".strip() + host
    if "x-amzn-waf-action" in response.headers:
        raise DownloadError(f"{message}: {_browser_check_hint(str(response.url))}")
    if status not in _RETRYABLE_STATUSES:
        hint = _hint(response)
        kind = NotFoundError if status == 404 else DownloadError
        raise kind(f"{message}. {hint}" if hint else message)
    if status == 429:
        message += " (a rate limit)"
    if (wait := _requested_wait(response)) > 0:
        raise RetryableError(f"{message}, with a request to wait {wait:.0f} s", wait)
    raise RetryableError(message)


def _hint(response: Response) -> str | None:
    code = response.headers.get("X-Error-Code", "")
    sent_token = response.request.headers.get("Authorization", "").startswith("Bearer ")
    if response.status_code == 401 and sent_token and not code:
        return _REFUSED_TOKEN
    return huggingface.HINTS.get(code, _HINTS.get(response.status_code))


def _browser_check_hint(url: str) -> str:
    problem = "the server sent a browser check instead of the file"
    if figshare := re.search(r"/ndownloader(/files/\d+)", url):
        return f"{problem}. For figshare, use https://ndownloader.figshare.com{figshare[1]}"
    return f"{problem}. Download it in a browser, and name its folder with --mirror"


def _requested_wait(response: Response) -> float:
    """Seconds, from `Retry-After` (10.2.3) or else from the IETF's draft `RateLimit` headers."""
    headers = response.headers
    after = headers.get("Retry-After", "").strip()
    if after.isdecimal():
        return float(after)
    if date := timestamp(after):
        return date - (timestamp(headers.get("Date")) or time.time())
    # As in `"api";r=0;t=55`: a quota with no requests remaining, and the time until it resets.
    quotas = (
        dict(re.findall(r";\s*([rt])=(\d+)", quota))
        for quota in headers.get("RateLimit", "").split(",")
    )
    waits = [quota.get("t", "") for quota in quotas if quota.get("r") == "0"]
    if response.status_code == 429:  # Earlier drafts.
        waits += re.findall(r"\breset=(\d+)", headers.get("RateLimit", ""))
        waits.append(headers.get("RateLimit-Reset", ""))
    return max((float(wait) for wait in waits if wait.isdecimal()), default=0)


def suggested_name(response: Response) -> str:
    """The name in `Content-Disposition` (RFC 6266), or "". It is not yet safe as a path."""
    header = response.headers.get("Content-Disposition", "")
    with suppress(UnicodeError):  # Headers are read as Latin-1, but many servers send UTF-8.
        header = header.encode("latin-1").decode()
    message = Message()
    message["Content-Disposition"] = header
    parameters = message.get_params([], "Content-Disposition")
    # `filename*` comes as a tuple with its charset, and takes precedence over `filename`.
    names = [value for key, value in parameters if key.lower() == "filename"]
    names.sort(key=lambda value: isinstance(value, str))
    return collapse_rfc2231_value(names[0]) if names else ""


def strong_validator(response: Response) -> str | None:
    """The only kind of version (8.8.1) that allows joining ranges (13.1.5)."""
    headers = response.headers
    if tag := headers.get("ETag"):
        return None if tag.startswith("W/") else tag
    modified, now = timestamp(headers.get("Last-Modified")), timestamp(headers.get("Date"))
    # A file can change twice within the second that its date names (8.8.2.2).
    is_strong = modified is not None and now is not None and now - modified >= 1
    return headers["Last-Modified"] if is_strong else None


def timestamp(date: str | None) -> int | None:
    parsed = parsedate_tz(date)
    return mktime_tz(parsed) if parsed else None

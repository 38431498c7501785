"""`hf://` URLs, which stand for HTTP addresses on the Hugging Face Hub."""

import os
import re
from urllib.parse import quote, unquote

from dataprep.download.failures import DownloadError

WEBSITE = "https://huggingface.co"

_URL = re.compile(
    r"(?i:hf)://(?P<repository>(?:datasets/|spaces/)?+[^/@]+/[^/@]+)"
    r"(?:@(?P<revision>refs/(?:convert|pr)/[^/]+|[^/]+))?/(?P<path>.+)"
)

HINTS = {
    "GatedRepo": "The repository is gated: accept its terms on its page, and set HF_TOKEN",
    "RepoNotFound": "There is no such repository, or it is private and needs HF_TOKEN",
    "RevisionNotFound": "The repository has no such revision",
    "EntryNotFound": "The repository has no such file",
}
"""By the `X-Error-Code` header of a refusal."""


def endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or WEBSITE).rstrip("/")


def http_url(url: str) -> str:
    if not (match := _URL.fullmatch(url)):
        raise DownloadError("expected a file, as in hf://datasets/OWNER/NAME[@REVISION]/PATH")
    revision = quote(unquote(match["revision"] or "main"), safe="")
    return f"{endpoint()}/{match['repository']}/resolve/{revision}/{quote(match['path'])}"

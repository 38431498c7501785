"""Bearer tokens. They are read from the environment, and each belongs to one server."""

import os
import re
from urllib.parse import urlsplit

from dataprep.download import huggingface
from dataprep.download.urls import is_http
from dataprep.errors import DataprepError

Origin = tuple[str, str | None, int]
"""A server's scheme, host and port."""

# `HOST=TOKEN`. The host needs a dot or a port, so that a bare token that ends in `=` is no entry.
_ENTRY = re.compile(r"((?:https?://)?(?:[\w.\-:\[\]]*[.:][\w.\-\]]+|localhost))/?=(.*[^=].*)")


class Tokens:
    def __init__(self) -> None:
        self._by_origin: dict[Origin, str] = {}
        if token := os.environ.get("HF_TOKEN", "").strip():
            self._add(huggingface.endpoint(), token, "HF_TOKEN")
        entries = os.environ.get("DATAPREP_TOKENS", "").replace(",", " ").split()
        for number, entry in enumerate(entries, 1):
            label = f"entry {number} of DATAPREP_TOKENS"  # Quoting it would show the token.
            if not (match := _ENTRY.fullmatch(entry)):
                raise DataprepError(f"{label} is not HOST=TOKEN, as in data.example.org=abc123.")
            self._add(match[1] if is_http(match[1]) else f"https://{match[1]}", match[2], label)

    def _add(self, url: str, token: str, label: str) -> None:
        if not re.fullmatch(r"[!-~]+", token):
            raise DataprepError(f"{label} has a character that no token has. Copy it again.")
        try:
            self._by_origin[_origin(url)] = token
        except ValueError:
            raise DataprepError(f"the address that {label} is for is not valid.") from None

    def for_url(self, url: str) -> str | None:
        """The token of the URL's server. A login in the URL itself takes precedence."""
        return None if urlsplit(url).username else self._by_origin.get(_origin(url))


def _origin(url: str) -> Origin:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)

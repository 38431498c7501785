"""Keeps share links and this machine's folders out of whatever is stored or published.

A share link is its own password, and has no field that says so. Its secret is recognised by where
the usual services put it, or by looking random.
"""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from dataprep.download.urls import file_name, has_extension, is_http, redact, scheme_of

HIDDEN = "***"

# Nextcloud, Dropbox, Box, Google Drive and Seafile.
_AFTER_SHARE_FOLDER = re.compile(r"/(?:s|sh|fi|fo|d|f|share|shared/static)/([\w!-]{8,})")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_CHANGE_OF_KIND = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_URL = re.compile(r"\w+://[^\s'\"]+")
_QUOTED_FOLDER = re.compile(r"""(?<=['"])/[^'"\n]*/""")
_FOLDER = re.compile(r"(?<![^\s(\[=])/(?:[^\s/]+/)+")


def link_secrets(url: str) -> list[str]:
    """The parts of a URL's path and query that may be what grants access."""
    if not is_http(url):
        return []
    target = "/" + redact(url).partition("://")[2].partition("/")[2]
    parts = [part for part in re.split("[/?&=#]", target) if not has_extension(part)]
    return [*_AFTER_SHARE_FOLDER.findall(target), *filter(_looks_random, parts)]


def _looks_random(text: str) -> bool:
    if _COMMIT.fullmatch(text):
        return False
    runs = re.findall(r"[A-Za-z0-9]{12,}", text)
    return bool(_UUID.search(text)) or any(len(_CHANGE_OF_KIND.findall(r)) > 3 for r in runs)


def without_secrets(url: str) -> str:
    """`redact`, for a URL that is to be stored and not only shown."""
    return hide(redact(url), link_secrets(url))


def hide(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def host_and_name(url: str) -> str:
    """For publishing, where a secret that was not recognised would do most harm."""
    if not (is_http(url) or scheme_of(url) == "ftp"):
        return redact(url)
    scheme, _, rest = (url := without_secrets(url)).partition("://")
    name = file_name(url)
    return f"{scheme}://{re.split('[/?#]', rest)[0]}/.../{name if has_extension(name) else ''}"


def without_folders(message: str, folders: Iterable[str] = ()) -> str:
    """A message with only the last part of each absolute path, and with no secret in its URLs.

    Where a path with a space ends is known only if it is quoted, or lies in one of `folders`.
    """
    message = _QUOTED_FOLDER.sub("", _URL.sub(lambda url: without_secrets(url[0]), message))
    for folder in sorted({*folders, os.getcwd(), os.path.expanduser("~")}, key=len, reverse=True):
        if " " in folder:
            message = message.replace(f"{folder}/", "/folder/")
    return _FOLDER.sub("", message)


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a value as JSON holds it, with every text but the keys changed."""
    if isinstance(value, dict):
        return {key: each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value

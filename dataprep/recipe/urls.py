"""The URLs that a recipe's `from` names."""

import re
from urllib.parse import unquote, urlsplit

from dataprep.download import Fetched, Remote, redact
from dataprep.download.urls import has_extension, is_http
from dataprep.patterns import at_archive

# A query may hold slashes, so the path into an archive starts at the first one in its last field.
_QUERY_THEN_MEMBER = re.compile(r"((?:.*&(?=[\w.-]+=))?[^/]*)/?(.*)", re.DOTALL)
_FIELD = re.compile(r"[\w.-]+=")


def url_parts(pattern: str) -> tuple[str, str]:
    """A URL in `from`, and the path that follows it into an archive.

    The archive's query may come before or after that path: `a.zip?dl=1/b.csv` and
    `a.zip/b.csv?dl=1` both give `a.zip?dl=1` and `b.csv`.
    """
    scheme, _, rest = pattern.partition("://")
    host, slash, path = rest.partition("/")
    outside, inside = _split_http_path(path) if is_http(pattern) else at_archive(path)
    return f"{scheme}://{host}{slash}{outside}", inside


def _split_http_path(path: str) -> tuple[str, str]:
    address, _, query = path.partition("?")
    archive, member = at_archive(address)
    if query and member and _FIELD.match(query):  # Any other `?` in a member is a wildcard.
        return f"{archive}?{query}", member
    if query and not member and _is_archive(address) and (cut := _QUERY_THEN_MEMBER.match(query)):
        return f"{archive}?{cut[1]}", cut[2]
    return at_archive(path)


def _is_archive(path: str) -> bool:
    return at_archive(f"{path}/member") == (path, "member")


def remote_at(url: str) -> Remote:
    name = unquote(urlsplit(url).path.rpartition("/")[2]) or "download"
    return Remote(name, (url,), named_after_url=True)


def input_name(url: str, file: Fetched) -> str:
    """What a build calls the file at `url`. Its format is told by how this ends."""
    path = redact(url).partition("://")[2].partition("/")[2]
    if not is_http(url):
        return path
    address = re.split("[?#]", path)[0]
    if file.server_name:
        return "".join(address.rpartition("/")[:2]) + file.server_name
    # In `get.php?file=a.csv`, it is the query that names the file.
    return address if has_extension(address) else path

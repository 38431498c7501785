"""The URLs that a recipe's `from` names."""

from urllib.parse import unquote, urlsplit

from dataprep.download import Remote
from dataprep.patterns import at_archive


def url_parts(pattern: str) -> tuple[str, str]:
    """A URL in `from`, and the path that follows it into an archive."""
    scheme, _, rest = pattern.partition("://")
    host, slash, path = rest.partition("/")
    outside, inside = at_archive(path)
    return f"{scheme}://{host}{slash}{outside}", inside


def remote_at(url: str) -> Remote:
    return Remote(unquote(urlsplit(url).path.rpartition("/")[2]) or "download", (url,))

"""Telling URLs from paths, and making URLs safe to show."""

import re
from urllib.parse import quote, unquote

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
# The first form is a password with an unescaped `/`, `?` or `#`; a port is no password.
_USER = re.compile(r"(?<=://)(?:[^/?#:@\[]*:(?!\d*(?:[/?#]|$))[^@]*@)?(?:[^/?#]*@)?")
# The last line holds the fields of an Azure signature.
_SECRET_NAME = re.compile(
    r".*(token|key|sig|secret|pass|pwd|auth|cred|session|ticket|jwt|hmac|expires|policy).*"
    r"|x-(amz|goog)-.*|googleaccessid|code|delegation"
    r"|s[eiprtv]|spr|sk[a-z]{1,3}",
    re.IGNORECASE,
)
_EXTENSION = re.compile(r"\.(7z|[a-z][a-z0-9_-]*)$", re.IGNORECASE)
_SCRIPT = re.compile(r"\.(action|as[hp]x|asp|cfm|cgi|do|jsp|php|pl)$", re.IGNORECASE)
_MOST_NAME_BYTES = 255


def scheme_of(text: str) -> str | None:
    match = _SCHEME.match(text)
    return match[1].lower() if match else None


def is_url(text: str) -> bool:
    return scheme_of(text) is not None


def is_http(text: str) -> bool:
    return scheme_of(text) in ("http", "https")


def local_path(text: str) -> str | None:
    """The path that a plain path or a `file://` URL stands for."""
    if scheme_of(text) == "file":
        return unquote(text[len("file://") :].removeprefix("localhost"))
    return None if is_url(text) else text


def without_user(url: str) -> str:
    return _USER.sub("", url, count=1)


def redact(url: str) -> str:
    """A URL without its user, password and secret query values. Two files may share one."""
    if not is_url(url):
        return url
    address, mark, query = without_user(url).partition("?")
    fields = [field.partition("=") for field in query.split("&")]
    return (address + mark) + "&".join(
        name + equals + ("***" if value and _SECRET_NAME.fullmatch(name) else value)
        for name, equals, value in fields
    )


def file_name(text: str) -> str:
    """A name for the local copy of a URL or path: its last part."""
    if is_http(text) or scheme_of(text) == "file":
        text = unquote(re.split("[?#]", without_user(text))[0])
    elif is_url(text):
        text = redact(text)
    return safe_name(text) or "download"


def safe_name(path: str) -> str:
    """The last part of a path, fit to be a file's name on any disk. "" if it has none."""
    name = re.sub(r"[\x00-\x1f\\]", "_", path.rstrip("/").rpartition("/")[2])[-150:]
    while len(name.encode(errors="replace")) > _MOST_NAME_BYTES:
        name = name[1:]
    return name if name.strip(".") else ""


def has_extension(name: str) -> bool:
    """Whether a name says what is in the file, as `a.csv` does and `get.php` and `v1.2` do not."""
    return bool(_EXTENSION.search(name)) and not _SCRIPT.search(name)


def url_under(base: str, name: str) -> str:
    """The URL of `name` in the folder `base`, whose query (often a signature) stays last."""
    address, mark, query = base.partition("?")
    escaped = is_http(base) or scheme_of(base) == "file"
    return f"{address.removesuffix('/')}/{quote(name) if escaped else name}{mark}{query}"

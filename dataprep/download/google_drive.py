"""The pages that Google Drive shows before a file: its viewer, and a warning for large files.

Drive answers on several hosts, so its links are recognised by their paths.
"""

import html
import re
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from dataprep.download.failures import DownloadError
from dataprep.errors import printable

_VIEWER = re.compile(r"/(?:file/(?:u/\d+/)?d/|open\?(?:.*&)?id=)([\w-]+)")
_DOWNLOAD = re.compile(r"(?:/u/\d+)?/(?:uc|download)\?(?:.*&)?id=")
_FORM = re.compile(r"""<form[^<>]* id=["']?download-form\b.{0,10000}?</form>""", re.DOTALL)
_REFUSAL = re.compile(r'<p class="uc-error-subcaption">(.{0,2000}?)</p>', re.DOTALL)
_OLD_LINK = re.compile(r'href="(/uc\?export=download[^"]*)"')
_SCRIPT_LINK = re.compile(r'"downloadUrl":"([^"]+)"')


def is_link(url: str) -> bool:
    return bool(_VIEWER.match(_target(url)) or _DOWNLOAD.match(_target(url)))


def next_url(url: str, page: str) -> str | None:
    """Where the page at `url` leads on the way to the file. None if it does not say."""
    if viewer := _VIEWER.match(_target(url)):
        # Files that were shared by link before 2021 also need their resource key.
        keys = [field for field in parse_qsl(urlsplit(url).query) if field[0] == "resourcekey"]
        return urljoin(url, f"/uc?{urlencode([('id', viewer[1]), *keys])}")
    if match := _FORM.search(page):  # The one behind the button "Download anyway".
        form = _Form()
        form.feed(match[0])
        action = urlsplit(urljoin(url, form.action))
        query = dict(parse_qsl(action.query)) | form.fields
        return action._replace(query=urlencode(query)).geturl()
    if link := _OLD_LINK.search(page):
        return urljoin(url, html.unescape(link[1]))
    if link := _SCRIPT_LINK.search(page):
        return urljoin(url, link[1].replace(r"\u003d", "=").replace(r"\u0026", "&"))
    if refusal := _REFUSAL.search(page):
        reason = " ".join(html.unescape(re.sub(r"<[^<>]*>", "", refusal[1])).split())
        raise DownloadError(f"Google Drive refuses: {printable(reason).rstrip('.')}")
    return None


def _target(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.path}?{parts.query}"


class _Form(HTMLParser):
    """Collects a form's address and its hidden fields."""

    def __init__(self) -> None:
        super().__init__()
        self.action = ""
        self.fields: dict[str, str] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.action = values.get("action", "")
        elif values.get("type") == "hidden" and "name" in values:
            self.fields[values["name"]] = values.get("value", "")

"""An item of figshare, which its API calls an article."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from dataprep.download import Settings
from dataprep.download.queries import json_of, query
from dataprep.draft.hubs.contract import HubFile, Listing, service_url
from dataprep.draft.hubs.metadata import as_hash, as_list, as_map, as_size, as_text, without_markup
from dataprep.errors import DataprepError


def article(doi: str, settings: Settings) -> Listing | None:
    """None if figshare does not know the DOI."""
    articles = service_url("DATAPREP_FIGSHARE_URL", "https://api.figshare.com") + "/v2/articles"
    if not (hits := as_list(json_of(query(f"{articles}?doi={quote(doi)}", settings)))):
        return None
    number = quote(as_text(as_map(hits[0]).get("id")), safe="")
    version = re.search(r"\.v(\d+)$", doi)
    url = f"{articles}/{number}" + (f"/versions/{version[1]}" if version else "")
    item = as_map(json_of(query(url, settings)))
    entries = [as_map(entry) for entry in as_list(item.get("files"))]
    folders = as_map(item.get("folder_structure"))
    entries = [{**entry, "name": _path(entry, folders)} for entry in entries]
    names = Counter(as_text(entry.get("name")) for entry in entries)
    if not (files := [_file(entry, names) for entry in entries if not entry.get("is_link_only")]):
        raise DataprepError("the item shows no files. It may be under embargo, or only a link.")
    about = {
        "name": f"figshare-{number}",
        "description": without_markup(item.get("description")) or item.get("title"),
        "homepage": f"https://doi.org/{as_text(item.get('doi')) or doi}",
        "license": as_map(item.get("license")).get("name"),
        "citation": item.get("citation"),
    }
    links = [as_text(entry.get("name")) for entry in entries if entry.get("is_link_only")]
    return Listing(about, files, left_out=links)


def _path(entry: Mapping[str, Any], folders: Mapping[str, Any]) -> str:
    folder = as_text(folders.get(as_text(entry.get("id")))).strip("/")
    return f"{folder}/" * bool(folder) + as_text(entry.get("name"))


def _file(entry: Mapping[str, Any], names: Counter[str]) -> HubFile:
    # The website's own address for a file gives programs a browser check.
    url = re.sub(
        r"^https://([\w-]+\.)?figshare\.com/ndownloader/",
        "https://ndownloader.figshare.com/",
        as_text(entry.get("download_url")),
    )
    hash = as_hash("md5", entry.get("computed_md5") or entry.get("supplied_md5"))
    if names[name := as_text(entry.get("name"))] > 1:
        name = f"{as_text(entry.get('id'))}-{name}"
    return HubFile(name, url, hash, as_size(entry.get("size")))

"""A record of Zenodo."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from dataprep.download import Settings
from dataprep.download.queries import json_of, query
from dataprep.download.urls import without_user
from dataprep.draft.hubs.contract import HubFile, Listing, service_url
from dataprep.draft.hubs.metadata import as_hash, as_list, as_map, as_size, as_text, without_markup
from dataprep.errors import DataprepError


def website() -> str:
    return service_url("DATAPREP_ZENODO_URL", "https://zenodo.org")


def record(number: str, settings: Settings) -> Listing:
    reply = query(f"{website()}/api/records/{number}", settings, expected=(404, 410))
    if reply.status_code in (404, 410):
        raise DataprepError(f"Zenodo has no record {number}, or it was withdrawn")
    deposit = as_map(json_of(reply))
    # The number that stands for all versions leads to the latest, which has a number of its own.
    number = quote(as_text(deposit.get("id")) or number, safe="")
    page = f"{without_user(website())}/records/{number}"
    if not (files := [_file(page, as_map(entry)) for entry in as_list(deposit.get("files"))]):
        raise DataprepError(
            "the record shows no files. If it is restricted, put a token that may read it in "
            "DATAPREP_TOKENS, as in zenodo.org=TOKEN."
        )
    metadata = as_map(deposit.get("metadata"))
    doi = as_text(deposit.get("doi")) or f"10.5281/zenodo.{number}"
    authors = "; ".join(
        as_text(as_map(one).get("name")) for one in as_list(metadata.get("creators"))
    )
    year, title = as_text(metadata.get("publication_date"))[:4], as_text(metadata.get("title"))
    parts = (authors, year, title, "Zenodo", f"https://doi.org/{doi}")
    licence = metadata.get("license")
    about = {
        "name": f"zenodo-{number}",
        "description": without_markup(metadata.get("description")) or title,
        "homepage": f"https://doi.org/{doi}",
        "license": as_text(as_map(licence).get("id", licence)),
        "citation": ". ".join(part.rstrip(".") for part in parts if part),
    }
    return Listing(about, files)


def _file(page: str, entry: Mapping[str, Any]) -> HubFile:
    """Zenodo has described its files in two ways."""
    name = as_text(entry.get("key") or entry.get("filename"))
    link = as_text(as_map(entry.get("links")).get("self")) if "key" in entry else ""
    return HubFile(
        name,
        f"{page}/files/{quote(name)}?download=1",
        as_hash("md5", entry.get("checksum")),
        as_size(entry.get("size", entry.get("filesize"))),
        other_urls=(link,) if link else (),
    )

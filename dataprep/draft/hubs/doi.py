"""`doi:10.5281/zenodo.N`, and the DOIs of figshare. This finds the service that holds the files."""

import re
from urllib.parse import quote, unquote, urlsplit

from dataprep.download import Settings
from dataprep.download.queries import query
from dataprep.draft.hubs import figshare, zenodo
from dataprep.draft.hubs.contract import Hub, Listing, refuse_config, service_url
from dataprep.errors import DataprepError

_PREFIX = re.compile(r"(?i)doi:\s*|https?://(dx\.)?doi\.org/")
_REDIRECTS = (301, 302, 303, 307, 308)


class Doi(Hub):
    def recognises(self, address: str) -> bool:
        return _PREFIX.match(address) is not None

    def listing(self, address: str, config: str | None, settings: Settings) -> Listing:
        refuse_config(config)
        doi = unquote(_PREFIX.sub("", address)).strip().rstrip("/")
        if not re.fullmatch(r"10\.[\d.]+/\S+", doi):
            raise DataprepError("this is no DOI. Write one as in doi:10.5281/zenodo.1234567")
        if at_zenodo := re.fullmatch(r"(?i)10\.5281/zenodo\.(\d+)", doi):
            return zenodo.record(at_zenodo[1], settings)
        host = "figshare"
        if "figshare" not in doi.lower():
            page = urlsplit(_landing_page(doi, settings))
            if (host := page.hostname or "") == urlsplit(zenodo.website()).hostname and (
                record := re.fullmatch(r".*/(?:records?/|zenodo\.)(\d+)/?", page.path)
            ):
                return zenodo.record(record[1], settings)
        # Many institutions run figshare under a host and a prefix of their own.
        if article := figshare.article(doi, settings):
            return article
        if host == "figshare":
            raise DataprepError(
                "figshare has no item with this DOI. For a collection, give the DOI of one item."
            )
        raise DataprepError(
            f"it leads to {host}, which is neither Zenodo nor figshare. "
            "Give `init` the URL of its file instead."
        )


def _landing_page(doi: str, settings: Settings) -> str:
    resolver = service_url("DATAPREP_DOI_URL", "https://doi.org")
    reply = query(f"{resolver}/{quote(doi)}", settings, expected=(*_REDIRECTS, 404))
    if reply.status_code not in _REDIRECTS:
        raise DataprepError("there is no such DOI")
    return reply.headers.get("Location", "")

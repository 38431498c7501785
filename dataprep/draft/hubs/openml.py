"""`openml:61`: a dataset of OpenML, by its id."""

import re
from collections.abc import Mapping
from typing import Any

from dataprep.download import Settings
from dataprep.download.queries import json_of, query
from dataprep.download.urls import file_name
from dataprep.draft.hubs.contract import Hub, HubFile, Listing, refuse_config, service_url
from dataprep.draft.hubs.metadata import as_hash, as_list, as_map, as_text
from dataprep.draft.survey import ColumnHint
from dataprep.errors import DataprepError, printable, warn

_WEBSITE = "https://www.openml.org"
_REFUSAL = 412


class OpenMl(Hub):
    def recognises(self, address: str) -> bool:
        return address.lower().startswith("openml:")

    def listing(self, address: str, config: str | None, settings: Settings) -> Listing:
        refuse_config(config)
        if not re.fullmatch("[0-9]+", number := address.partition(":")[2].strip(" /")):
            raise DataprepError("give the dataset's id, as in openml:61. Its page shows it.")
        dataset = as_map(_ask(f"data/{number}", settings).get("data_set_description"))
        if (status := as_text(dataset.get("status"))) != "active":
            warn(f"OpenML marks dataset {number} as '{printable(status)}', so it may have faults")
        features = as_map(_ask(f"data/features/{number}", settings).get("data_features"))
        url, description = as_text(dataset.get("url")), as_text(dataset.get("description"))
        # Its files' own addresses start with the website's, whichever server described them.
        url = _website() + url.removeprefix(_WEBSITE) if url.startswith(f"{_WEBSITE}/") else url
        cite = re.search(r"\*\*Please cite:?\*\*:?[ \t]*(.*)", description)
        about = {
            "name": dataset.get("name"),
            "description": description,
            "homepage": f"{_WEBSITE}/d/{number}",
            "license": dataset.get("licence"),
            "citation": dataset.get("citation") or (cite and cite[1]),
        }
        file = HubFile(file_name(url), url, as_hash("md5", dataset.get("md5_checksum")))
        columns = [_column(as_map(one), dataset) for one in as_list(features.get("feature"))]
        return Listing(about, [file], columns=columns, format={"name": "arff"})


def _website() -> str:
    return service_url("DATAPREP_OPENML_URL", _WEBSITE)


def _ask(path: str, settings: Settings) -> Mapping[str, Any]:
    reply = query(f"{_website()}/api/v1/json/{path}", settings, expected=(_REFUSAL,))
    if reply.status_code == _REFUSAL:
        reason = re.search(r'"message"\s*:\s*"([^"]*)', reply.text)
        raise DataprepError(
            f"OpenML has no such dataset to give ({printable(reason[1]) if reason else 'HTTP 412'})"
        )
    return as_map(json_of(reply))


def _column(feature: Mapping[str, Any], description: Mapping[str, Any]) -> ColumnHint:
    """A role may be marked on the column, named in the dataset's description, or both."""
    name = as_text(feature.get("name"))

    def has_role(mark: str, key: str) -> bool:
        named = ",".join(map(as_text, as_list(description.get(key)))).split(",")
        return feature.get(mark) == "true" or name in named

    if has_role("is_target", "default_target_attribute"):
        return ColumnHint(name, "target")
    ignored = has_role("is_ignore", "ignore_attribute")
    is_id = has_role("is_row_identifier", "row_id_attribute")
    return ColumnHint(name, "ignored" if ignored or is_id else "feature")

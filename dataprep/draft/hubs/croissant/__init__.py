"""A Croissant 1.0 document, on disk or at a URL. One of its record sets becomes the dataset."""

import os
from pathlib import Path

from dataprep.download import Remote, Settings, is_url
from dataprep.download.fetching import fetch_quietly
from dataprep.download.urls import file_name
from dataprep.draft.hubs.contract import Hub, Listing
from dataprep.draft.hubs.croissant.document import Document, is_croissant
from dataprep.draft.hubs.croissant.record_set import Translation
from dataprep.draft.hubs.croissant.resources import Resources
from dataprep.errors import about


class Croissant(Hub):
    def recognises(self, address: str) -> bool:
        return os.path.isfile(address) and is_croissant(Path(address))

    def listing(self, address: str, config: str | None, settings: Settings) -> Listing:
        path = Path(address)
        if is_url(address):
            remote = Remote(file_name(address), (address,), named_after_url=True)
            path = fetch_quietly([remote], settings)[0].path
        document = Document.read(path)
        chosen = document.choose_record_set(config)
        resources = Resources(document, address, settings)
        with about(f"record set '{chosen.id}'"):
            translation = Translation(document, chosen, resources)
        others = [f"record set {id}" for id in document.record_sets if id != chosen.id]
        return Listing(
            document.about,
            list(resources.files.values()),
            columns=translation.columns,
            layout=translation.layout,
            left_out=[*translation.left_out, *others],
        )

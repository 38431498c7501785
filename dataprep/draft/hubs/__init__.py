"""Drafts for public datasets. docs/init.md says what each hub gives."""

import os

from dataprep.download import Remote, Settings, redact
from dataprep.download.fetching import fetch_quietly
from dataprep.download.secrets import HIDDEN, hide, link_secrets
from dataprep.download.urls import file_name, is_http
from dataprep.draft.choices import Choices
from dataprep.draft.hubs.contract import Hub
from dataprep.draft.hubs.croissant import Croissant
from dataprep.draft.hubs.doi import Doi
from dataprep.draft.hubs.drafting import draft_listing
from dataprep.draft.hubs.exported import ExportFolder
from dataprep.draft.hubs.huggingface import HuggingFace
from dataprep.draft.hubs.openml import OpenMl
from dataprep.errors import about

__all__ = ["HUBS", "draft_from", "hub_for"]

HUBS: tuple[Hub, ...] = (HuggingFace(), Doi(), OpenMl(), ExportFolder(), Croissant())


def hub_for(address: str, settings: Settings) -> Hub | None:
    """None for plain data: a folder, an archive or a file."""
    hub = next((hub for hub in HUBS if hub.recognises(address)), None)
    if hub is None and is_http(address):  # Only its content shows what a URL is.
        remote = Remote(file_name(address), (address,), named_after_url=True)
        (fetched,) = fetch_quietly([remote], settings)
        return Croissant() if Croissant().recognises(str(fetched.path)) else None
    return hub


def draft_from(
    hub: Hub,
    address: str,
    config: str | None,
    target: str | None,
    settings: Settings,
    choices: Choices,
) -> str:
    """The YAML of a recipe for a dataset on a hub."""
    with about(redact(address)):
        listing = hub.listing(address, config, settings)
        text = draft_listing(listing, settings, target, choices, on_disk=os.path.exists(address))
    # Files that lie beside a Croissant document share the secret of its link.
    hidden = hide(text, link_secrets(address) if isinstance(hub, Croissant) else ())
    advice = f"\n# {HIDDEN} stands for the link's secret. Build with --mirror LINK_TO_THE_FOLDER."
    return hidden + advice * (hidden != text)

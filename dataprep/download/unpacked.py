"""The cache's unpacked copies of archives."""

from pathlib import Path

from dataprep.archives.extraction import is_intact, unpack
from dataprep.download.cache import Cache, locked_for_writing, mark_used, sidecar_of
from dataprep.download.leases import lease_of
from dataprep.download.remote import Fetched
from dataprep.download.settings import Settings
from dataprep.files import clear_drafts, drafting, remove


def unpacked(archive: Fetched, settings: Settings) -> Path:
    """A folder in the cache with all that the archive holds."""
    folder = Cache(settings.cache).unpacked(archive)
    manifest = sidecar_of(folder)
    lease_of(settings).add(folder)
    if not is_intact(folder, manifest):
        with locked_for_writing(folder):
            if not is_intact(folder, manifest):
                for path in (manifest, folder):
                    clear_drafts(path)
                    remove(path)
                with drafting(manifest) as manifest_draft, drafting(folder) as draft:
                    unpack(archive.path, draft, manifest_draft, settings.limits)
    mark_used(folder)
    return folder

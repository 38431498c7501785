"""Downloads files, verifies them, and keeps them in a cache that many processes share.

Finding a file in the cache is the common case and must be quick, so whatever only a transfer
needs (requests, fsspec, filelock, tqdm) is imported when one starts.
"""

from dataprep.archives.limits import Limits
from dataprep.download.fetching import fetch, fetch_all
from dataprep.download.remote import Fetched, Remote
from dataprep.download.settings import Settings
from dataprep.download.stores import find, read_bytes
from dataprep.download.urls import is_url, redact

__all__ = [
    "Fetched",
    "Limits",
    "Remote",
    "Settings",
    "fetch",
    "fetch_all",
    "find",
    "is_url",
    "read_bytes",
    "redact",
]

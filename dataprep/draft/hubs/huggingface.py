"""`hf://datasets/OWNER/NAME[@REVISION]`: a repository on the Hugging Face Hub."""

import os
import re
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import unquote

from dataprep.download import Settings
from dataprep.download.failures import DownloadError, RetryableError
from dataprep.download.http_headers import check_status
from dataprep.download.huggingface import HINTS, WEBSITE, endpoint, http_url
from dataprep.download.queries import query, with_retries
from dataprep.download.tokens import Tokens
from dataprep.draft.hubs.card import Card
from dataprep.draft.hubs.contract import Hub, HubFile, Listing
from dataprep.draft.hubs.data_files import data_files, with_converted_configs
from dataprep.draft.hubs.exported import listing_of_export
from dataprep.draft.hubs.features import columns_in_card
from dataprep.draft.hubs.metadata import as_hash, as_size, as_text
from dataprep.errors import DataprepError, needs_extra

T = TypeVar("T")

_ADDRESS = re.compile(
    r"(?i:hf://|https://huggingface\.co/)datasets/(?P<repository>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>refs/(?:convert|pr)/[^/]+|[^/]+))?/?"
)


class HuggingFace(Hub):
    def recognises(self, address: str) -> bool:
        return _ADDRESS.fullmatch(address) is not None

    def listing(self, address: str, config: str | None, settings: Settings) -> Listing:
        match = _ADDRESS.fullmatch(address)
        assert match is not None
        repository, name = match["repository"], match["repository"].partition("/")[2]
        files = repository_files(repository, unquote(match["revision"] or "main"), settings)
        urls = {file.name: file.url for file in files}
        card = Card({}, "")
        if "README.md" in urls:
            card = Card.parse(query(http_url(urls["README.md"]), settings).content)
        card = with_converted_configs(card, list(urls))
        chosen = card.choose_config(config)
        if f"{name}.py" in urls and not card.configs:
            raise DataprepError(
                "it is loaded by a script, which dataprep does not run. The Hub may have "
                f"converted it: try hf://datasets/{repository}@refs/convert/parquet"
            )
        data = data_files(card, chosen, list(urls))
        used = {path for paths in data.splits.values() for path in paths}
        listed = [file for file in files if file.name in used]
        if chosen == "default" and (export := listing_of_export(card, listed)):
            return export
        return Listing(
            about={
                "name": name if chosen == "default" else f"{name}-{chosen}",
                "homepage": f"{WEBSITE}/datasets/{repository}",
                **card.about,
            },
            files=listed,
            splits=data.splits,
            columns=columns_in_card(card.features(chosen)),
            format=data.format,
            left_out=data.left_out,
        )


def repository_files(repository: str, revision: str, settings: Settings) -> list[HubFile]:
    """Every file, at the commit that `revision` names now."""
    # Otherwise the library makes requests of its own, to learn what to report about its user.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with needs_extra("hub", "listing a Hugging Face repository"):
        from huggingface_hub import HfApi
        from huggingface_hub.hf_api import RepoFile

    api = HfApi(endpoint(), token=Tokens().for_url(endpoint()) or False)

    def ask(request: Callable[[], T]) -> T:
        return with_retries(lambda: _with_our_errors(request), endpoint(), settings)

    info = ask(
        lambda: api.dataset_info(repository, revision=revision, timeout=settings.patience / 2)
    )
    if not re.fullmatch("[0-9a-f]{40}", commit := as_text(info.sha)):
        raise DataprepError(f"the Hub names no commit for the revision '{revision}'")
    options = {"revision": commit, "repo_type": "dataset", "recursive": True}
    return [
        HubFile(
            entry.path,
            f"hf://datasets/{repository}@{commit}/{entry.path}",
            as_hash("sha256", entry.lfs.sha256) if entry.lfs else None,
            as_size(entry.lfs.size if entry.lfs else entry.size),
        )
        for entry in ask(lambda: list(api.list_repo_tree(repository, **options)))
        if isinstance(entry, RepoFile)
    ]


def _with_our_errors(request: Callable[[], T]) -> T:
    """The library's messages speak of its own API, and may quote what the server echoes."""
    try:
        return request()
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        _check_reply(getattr(error, "response", None))
        raise DownloadError(f"no list of files came ({type(error).__name__})") from None
    except Exception as error:  # Its HTTP client, and so its errors, differ between versions.
        _check_reply(getattr(error, "response", None))
        if type(error).__name__ == "OfflineModeIsEnabled":
            raise DownloadError("HF_HUB_OFFLINE forbids asking the Hub") from None
        raise RetryableError(f"the connection failed ({type(error).__name__})") from None


def _check_reply(reply: Any) -> None:
    if reply is None:
        return
    anonymous = "Authorization" not in reply.request.headers
    if reply.status_code == 401 and anonymous and "X-Error-Code" not in reply.headers:
        raise DownloadError(f"HTTP 401 Unauthorized. {HINTS['RepoNotFound']}")
    check_status(reply)

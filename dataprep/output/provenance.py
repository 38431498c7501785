"""What an output says of where it came from: the same on every machine, and without secrets."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import xxhash

from dataprep.download import is_url, redact
from dataprep.download.secrets import hide, link_secrets, without_folders, without_secrets
from dataprep.duplicates import record as duplicates
from dataprep.inputs.hashes import identify
from dataprep.inputs.locate import Located
from dataprep.inputs.stamps import Stamps, digest_of
from dataprep.parallel.workers import Workers, this_thread
from dataprep.recipe import Loaded, Recipe
from dataprep.steps import AnyStep
from dataprep.steps.file_step import FileStep
from dataprep.store.description import ROWS_DIGITS, Record
from dataprep.version import __version__

_DESCRIPTIVE = ("name", "description", "homepage", "license", "citation")


class Provenance(NamedTuple):
    record: Record
    file_hashes: dict[str, list[tuple[str, str]]]
    """For each pattern, the name and the hash of each of its files."""


def provenance_of(
    loaded: Loaded,
    located: Mapping[str, Located],
    stamps: Stamps,
    like: bytes | None = None,
    workers: Callable[[], Workers] = this_thread,
) -> Provenance:
    """`like` is the pipeline that `--like` took classes and fitted parameters from."""
    recipe, entries, file_hashes = loaded.recipe, {}, {}
    for pattern, each in located.items():
        entries[pattern], hashes = identify(each, stamps, workers)
        file_hashes[pattern] = [(f.name, hash) for f, hash in zip(each.files, hashes, strict=True)]
    stored = _normalise(recipe, {pattern: each.name for pattern, each in located.items()})
    others = [_entry(function.label, function.hash()) for function in loaded.code]
    if like is not None:
        others.append(_entry("--like", xxhash.xxh3_128_hexdigest(like)))
    # By use, since a/x.npy and b/x.npy may both be stored as x.npy.
    used = [entries[each] for each in recipe.patterns]
    inputs = [entries[pattern] for pattern in dict.fromkeys(recipe.patterns)]
    of_rows = {key: value for key, value in stored.items() if key not in _DESCRIPTIVE}
    halves = (digest_of([__version__, part, used + others]) for part in (of_rows, stored))
    fingerprint = "".join(half[:ROWS_DIGITS] for half in halves)
    return Provenance(Record(__version__, stored, inputs + others, fingerprint), file_hashes)


def with_input(provenance: Provenance, name: str, hash: str | None) -> Provenance:
    """Add an input whose hash may be known only once the rows are planned."""
    if hash is None:
        return provenance
    record = provenance.record
    before = record.fingerprint or ""
    halves = (digest_of([half, hash]) for half in (before[:ROWS_DIGITS], before[ROWS_DIGITS:]))
    fingerprint = "".join(half[:ROWS_DIGITS] for half in halves)
    record = replace(record, inputs=[*record.inputs, _entry(name, hash)], fingerprint=fingerprint)
    return provenance._replace(record=record)


def without_private_text(record: Record, loaded: Loaded) -> Record:
    """Why an example was skipped or dropped may quote a file's address, or a user's exception."""
    secrets = {secret for pattern in loaded.recipe.patterns for secret in link_secrets(pattern)}
    folders = [str(loaded.folder)]
    skipped = [hide(without_folders(reason, folders), secrets) for reason in record.skipped]
    attachments = dict(record.attachments)
    if dropped := attachments.get(duplicates.ATTACHMENT):
        attachments[duplicates.ATTACHMENT] = hide(dropped.decode(), secrets).encode()
    return replace(record, skipped=skipped, attachments=attachments)


def _entry(name: str, hash: str) -> dict[str, Any]:
    """Something beside the data that the rows depend on."""
    return {"name": name, "files": 1, "bytes": 0, "hash": f"xxh3_128:{hash}"}


def _normalise(recipe: Recipe, names: Mapping[str, str]) -> dict[str, Any]:
    def renamed(step: AnyStep) -> AnyStep:
        if isinstance(step, FileStep) and step.file in names:
            return step.model_copy(update={"file": names[step.file]})
        return step

    stored = (recipe.with_steps(renamed) if recipe.step_files else recipe).model_dump(
        mode="json",
        by_alias=True,
        exclude_defaults=True,
        exclude={"output": {"path", "many_shards"}},
    )
    for holder, key in [
        (stored, "mirrors"),
        *((f, "url") for f in stored.get("files", {}).values()),
    ]:
        holder[key] = [without_secrets(url) for url in holder.get(key, ()) if _is_public(url)]
        if not holder[key]:
            del holder[key]
    for name, file in stored.get("files", {}).items():
        if not (file.keys() & {"url", "manual"} or "mirrors" in stored):
            file["url"] = [name]  # It came from this machine. Beside the recipe, it is found again.
    if "homepage" in stored:
        stored["homepage"] = redact(stored["homepage"])
    if not stored.get("output", True):
        del stored["output"]
    for holder in [stored, *stored["sources"].values()]:
        _rename(holder, names)
    if recipe.against:
        _rename(stored["dedupe"]["against"], names)
    for split, patterns in recipe.splits.list_files.items() if recipe.splits else ():
        stored["splits"]["lists"][split] = [names[pattern] for pattern in patterns]
    return stored


def _is_public(url: str) -> bool:
    return is_url(url) and not url.lower().startswith("file:")


def _rename(holder: dict[str, Any], names: Mapping[str, str]) -> None:
    origin = holder.pop("from", None)
    if isinstance(origin, dict):
        for reading in origin.values():
            _rename(reading, names)
        holder["from"] = origin
    elif origin and all(isinstance(item, dict) or item in names for item in origin):
        for item in origin:
            if isinstance(item, dict):
                _rename(item, names)
        # A `from` that no source uses has no names, and is left out.
        if all(isinstance(item, str) or "from" in item for item in origin):
            holder["from"] = [item if isinstance(item, dict) else names[item] for item in origin]

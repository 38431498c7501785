"""What `dataprep export` wrote, in a folder or a repository. Its card leaves nothing to guess."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dataprep.download import Settings
from dataprep.draft.hubs.card import Card
from dataprep.draft.hubs.contract import Hub, HubFile, Listing, refuse_config
from dataprep.draft.label import positions_among
from dataprep.errors import DataprepError, listing, warn
from dataprep.exporting.manifest import CARD, CROISSANT, KEY, ExportedSource, ExportManifest
from dataprep.progress import note


class ExportFolder(Hub):
    """The address is the folder, or its card or Croissant document."""

    def recognises(self, address: str) -> bool:
        path = _folder(address) / CARD
        try:
            return path.is_file() and is_export(Card.parse(path.read_bytes()))
        except DataprepError:  # Any folder may have a README.md that is no card.
            return False

    def listing(self, address: str, config: str | None, settings: Settings) -> Listing:
        refuse_config(config)
        folder = _folder(address)
        manifest = ExportManifest.of_card(Card.parse((folder / CARD).read_bytes()).metadata)
        present = {f"data/{path.name}" for path in folder.glob("data/*.parquet")}
        if changed := sorted(present ^ set(manifest.files)):
            raise DataprepError(_has_changed(changed))
        start = "./" if str(folder).startswith("~") else ""
        return _listing(manifest, [HubFile(n, f"{start}{folder / n}") for n in manifest.files])


def is_export(card: Card) -> bool:
    return isinstance(card.metadata.get(KEY), Mapping)


def listing_of_export(card: Card, files: Sequence[HubFile]) -> Listing | None:
    """For the data files of a repository. None unless they are still those that were exported."""
    if not is_export(card):
        return None
    manifest = ExportManifest.of_card(card.metadata)
    exported = manifest.files
    changed = {file.name for file in files} ^ set(exported)
    for file in files:
        if original := exported.get(file.name):
            same = file.hash in (None, f"sha256:{original.sha256}") and file.size in (
                None,
                original.size,
            )
            changed |= set() if same else {file.name}
    if changed:
        warn(f"{_has_changed(sorted(changed))}, so it is drafted as any other repository is")
        return None
    return _listing(manifest, files)


def _has_changed(names: Sequence[str]) -> str:
    return f"since it was exported, {listing(names, most=4)} changed, came or went"


def _folder(address: str) -> Path:
    path = Path(address)
    return path.parent if path.name in (CARD, CROISSANT) and os.path.isfile(path) else path


def _listing(manifest: ExportManifest, files: Sequence[HubFile]) -> Listing:
    exported = manifest.files
    pinned = [
        replace(f, hash=f"sha256:{exported[f.name].sha256}", size=exported[f.name].size)
        for f in files
    ]
    splits = manifest.splits.values()
    paths = {split.name: list(split.files) for split in splits}
    if len(paths) < len(splits):
        raise DataprepError(f"{CARD} gives two splits the same name")
    sources = {}
    for name, source in manifest.sources.items():
        with_source = {split.name: paths[split.name] for split in splits if name in split.sources}
        sources[name] = {
            **({} if with_source == paths else {"from": with_source}),
            **_source(name, source),
        }
    note(f"this is an export, whose content digest was {manifest.digest}")
    layout: dict[str, Any] = {"from": paths, "format": "parquet", "sources": sources}
    if len({file.sha256 for file in exported.values()}) < len(exported):
        layout["copies"] = "ignore"  # The dataset had those rows twice, so its copy has too.
    return Listing(
        about=manifest.about.model_dump(),
        files=pinned,
        layout=layout,
    )


def _source(name: str, source: ExportedSource) -> dict[str, Any]:
    role = source.model_dump(include={"kind", "follows", "ignore"})
    if source.encoded:
        inside = source.model_dump(include={"encoded", "dtype", "shape", "axes", "classes", "rate"})
        return {"select": name, "steps": [{"restore": _given(inside | role)}]}
    labels = positions_among(source.classes or ())
    plain_labels = source.written_as == "labels" and "steps" not in labels
    restore = {
        "dtype": source.dtype if source.written_as == "parts" else None,
        "classes": None if plain_labels else source.classes,
        "columns": None if source.columns == [name] and not source.shape else source.columns,
        "rate": source.rate,
        **role,
    }
    keys = {
        "select": name,
        "steps": [{"restore": _given(restore)}] if _given(restore) else None,
        "classes": source.classes if plain_labels else None,
        "dtype": source.dtype,
        "shape": [length or None for length in source.shape] or None,
        "axes": source.axes,
    }
    return _given(keys)


def _given(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}

"""What an output says of where it came from: the same on every machine, and without secrets."""

from collections.abc import Mapping
from typing import Any

from dataprep.download import is_url, redact
from dataprep.inputs.locate import Located, identify
from dataprep.inputs.stamps import Stamps, digest_of
from dataprep.recipe import Recipe
from dataprep.store.description import Record
from dataprep.version import __version__


def record_of(recipe: Recipe, located: Mapping[str, Located], stamps: Stamps) -> Record:
    entries = {pattern: identify(each, stamps) for pattern, each in located.items()}
    stored = _normalise(recipe, {pattern: each.name for pattern, each in located.items()})
    # By use, since a/x.npy and b/x.npy may both be stored as x.npy.
    fingerprint = digest_of([__version__, stored, [entries[each] for each in recipe.patterns]])
    inputs = [entries[pattern] for pattern in dict.fromkeys(recipe.patterns)]
    return Record(__version__, stored, inputs, fingerprint)


def _normalise(recipe: Recipe, names: Mapping[str, str]) -> dict[str, Any]:
    stored = recipe.model_dump(
        mode="json",
        by_alias=True,
        exclude_defaults=True,
        exclude={"output": {"path", "many_shards"}},
    )
    for holder, key in [
        (stored, "mirrors"),
        *((f, "url") for f in stored.get("files", {}).values()),
    ]:
        holder[key] = [redact(url) for url in holder.get(key, ()) if _is_public(url)]
        if not holder[key]:
            del holder[key]
    if not stored.get("output", True):
        del stored["output"]
    for holder in [stored, *stored["sources"].values()]:
        _rename(holder, names)
    return stored


def _is_public(url: str) -> bool:
    return is_url(url) and not url.lower().startswith("file:")


def _rename(holder: dict[str, Any], names: Mapping[str, str]) -> None:
    origin = holder.pop("from", None)
    if isinstance(origin, dict):
        for reading in origin.values():
            _rename(reading, names)
        holder["from"] = origin
    elif origin and all(pattern in names for pattern in origin):  # Else no source uses it.
        holder["from"] = [names[pattern] for pattern in origin]

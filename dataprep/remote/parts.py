"""Opens a dataset in a store without downloading it."""

from pathlib import Path

from dataprep.download import Settings
from dataprep.download.cache import mark_used, read_note, write_note
from dataprep.download.objects import ObjectInfo, object_info
from dataprep.errors import DataprepError
from dataprep.files import human_size, remove
from dataprep.progress import note
from dataprep.remote.cached import CachedCopy, fetch_dataset, shards_of
from dataprep.remote.published import Published, beside
from dataprep.remote.sparse import Room, SparseCopy
from dataprep.store.handle import OpenFile
from dataprep.store.header import needs_its_path, read_header

_SMALL_BYTES = 256 << 10
"""A dataset up to this size is little more than its metadata, and is downloaded whole."""
_OVERHEAD = 1.01


def open_in_parts(url: str, settings: Settings, cache_bytes: int | None) -> Path | SparseCopy:
    """The path of a whole copy, if the cache has one that is up to date."""
    whole = CachedCopy(url, settings)
    if whole.is_whole() if settings.offline else whole.is_current():
        mark_used(whole.folder)
        return whole.path
    if settings.offline:
        if (noted := read_note(whole.parts_note)) is None:
            return fetch_dataset(url, settings)  # It says what is lacking.
        room = Room(whole.parts, cache_bytes)
        room.holds_all = True
        shards = {name: ObjectInfo(*shard) for name, shard in noted[1].items()}
        return _with_shards(SparseCopy(url, ObjectInfo(*noted[0]), room, settings), shards, whole)
    if (info := object_info(url, settings.patience)) is None:
        raise DataprepError(f"{url}: no such file")
    whole.enter()
    room = Room(whole.parts, cache_bytes)
    top = SparseCopy(url, info, room, settings)
    room.holds_all = info.size * _OVERHEAD <= room.limit
    file = OpenFile(url, top)
    published = Published.of(url, info, read_header(file.cursor()), settings.patience)
    published.require_shards(url)
    shards = shards_of(published)
    size = info.size + sum(shard.size for shard in shards.values())
    if size <= _SMALL_BYTES or (published.header.record is None and needs_its_path(file, url)):
        return fetch_dataset(url, settings)
    room.holds_all = size * _OVERHEAD <= room.limit
    if not room.holds_all and cache_bytes is None:
        note(
            f"{url} has {human_size(size)}, and the cache keeps {human_size(room.limit)} of it. "
            "Shuffled batches come faster if you give `load` that size as `cache_bytes`."
        )
    write_note(whole.parts_note, [info, shards])
    _with_shards(top, shards, whole)
    in_use = {each.path for each in (top, *top.shards.values()) if isinstance(each, SparseCopy)}
    for path in set(room.folder.glob("*")) - in_use:  # Those of earlier versions.
        remove(path)
    room.trim()  # An earlier reader may have had more room.
    return top


def _with_shards(top: SparseCopy, shards: dict[str, ObjectInfo], whole: CachedCopy) -> SparseCopy:
    for name, info in shards.items():
        top.shards[name] = (
            str(whole.folder / name)
            if whole.has(name, info)
            else SparseCopy(beside(top.url, name), info, top.room, top.settings)
        )
    return top

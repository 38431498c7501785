"""Finds damage: in what a file says about itself, in its shards, and in its examples."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate, pairwise
from pathlib import Path

import h5py

from dataprep.errors import DataprepError, listing
from dataprep.progress import progress
from dataprep.store.description import SHARD_LINKS, Description, ShardManifest, checksum
from dataprep.store.metadata import scale
from dataprep.store.reader import Stored
from dataprep.table import BLOCK_BYTES, Array, Column, Rows
from dataprep.table.blocks import map_blocks

See = Callable[[str, range, Array], None]
"""Is shown the source, rows and examples of each valid block, in order."""


def find_damage(stored: Stored, threads: int = 1, see: See = lambda *block: None) -> list[str]:
    """A message for each fault. Every row is read, whether or not there are checksums."""
    description = stored.description
    damage = [*filter(None, [stored.seal_damage()]), *_structure_damage(description)]
    if description.manifest:
        damage += _shard_damage(stored, description.manifest)
    for source, rows in description.rows.items():
        with progress(f"verifying {source}", rows) as advance:
            column = stored.unchecked_column(source)
            for span, examples_or_fault in _checked_blocks(column, description, source, threads):
                if isinstance(examples_or_fault, str):
                    damage.append(f"{_place(description, source, span)}: {examples_or_fault}")
                else:
                    see(source, span, examples_or_fault)
                advance(len(span))
    return damage


def split_length(sources: Mapping[str, Rows]) -> int:
    counts = {len(rows) for rows in sources.values()}
    if len(counts) > 1:
        lengths = listing(f"{name} has {len(rows):,} rows" for name, rows in sources.items())
        raise DataprepError(f"its sources differ in length: {lengths}")
    return max(counts, default=0)


def _structure_damage(description: Description) -> Iterator[str]:
    """What the reader lets through, since the rest of the file is still of use."""
    for split, sources in description.splits.items():
        try:
            if not split_length(sources):
                yield f"split '{split}': it has no rows, so Fuel cannot open it"
        except DataprepError as error:
            yield f"split '{split}': {error}"
    for source, field in description.fields.items():
        if field.axes and len(field.axes) != len(field.shape) + 1:
            yield f"source '{source}': its shape labels do not match its {len(field.shape)} axes"


def _shard_damage(stored: Stored, manifest: ShardManifest) -> Iterator[str]:
    """We read shards by the manifest, but Fuel and h5py follow the virtual datasets."""
    with stored.handle.metadata() as file:
        for source, shards in manifest.sources.items():
            datasets = [file[source]]
            field = stored.description.fields[source]
            if field.ragged and not field.text:
                datasets.append(scale(file[source], "shapes"))
            edges = pairwise(accumulate((rows for _, rows in shards), initial=0))
            places = [
                (f"{manifest.folder}/{name}", *span)
                for (name, _), span in zip(shards, edges, strict=True)
            ]
            if not all(_maps_to(dataset, places) for dataset in datasets):
                yield f"source '{source}': its virtual dataset does not match the list of shards"
    folder = Path(stored.path).resolve().parent / manifest.folder
    for name in manifest.sizes:
        try:
            Stored(folder / name)
        except DataprepError as error:
            yield str(error)


def _maps_to(dataset: h5py.Dataset | None, places: list[tuple[str, int, int]]) -> bool:
    """Whether each run of rows is, in full, the dataset of the same name in the given file."""
    if dataset is None or not dataset.is_virtual:
        return False
    size = math.prod(dataset.shape[1:])
    if not size:
        return True
    expected = [
        (path, dataset.name.lstrip("/"), start, stop, (stop - start) * size, h5py.h5s.SEL_ALL)
        for path, start, stop in places
    ]
    actual = []
    for in_dataset, path, name, in_shard in dataset.virtual_sources():
        first, last = in_dataset.get_select_bounds()
        path, name = (text.replace("%%", "%") for text in (path, name))
        if path == "." and name.startswith(f"{SHARD_LINKS}/"):  # Releases 1 and 2 named the file.
            shard, _, name = name.removeprefix(f"{SHARD_LINKS}/").partition("/")
            path = _linked_file(dataset.file, shard)
        rows = (first[0], last[0] + 1)
        actual.append(
            (path, name, *rows, in_dataset.get_select_npoints(), in_shard.get_select_type())
        )
    return actual == expected


def _linked_file(file: h5py.File, shard: str) -> str | None:
    link = file.get(f"{SHARD_LINKS}/{shard}", getlink=True)
    return link.filename if isinstance(link, h5py.ExternalLink) and link.path == "/" else None


def _checked_blocks(
    column: Column, description: Description, source: str, threads: int
) -> Iterator[tuple[range, Array | str]]:
    """Each block's rows, with its examples or what is wrong with them."""
    table = description.checksums.get(source)
    stops, sums = ([], []) if table is None else table.reshape(-1, 2).T.tolist()
    if stops != sorted(set(stops)) or stops[-1:] != [column.rows]:
        # There are none; or they are beyond use, and then the seal has said so.
        stops = [*range(column.block_rows, column.rows, column.block_rows), column.rows]
        sums = [None] * len(stops)

    def check(block: tuple[tuple[int, int], int | None]) -> tuple[range, Array | str]:
        span, expected = range(*block[0]), block[1]
        try:
            examples = column.take(span)
        except DataprepError as error:
            return span, f"cannot be read: {error}"
        if expected is not None and checksum(examples, column.field) != expected:
            return span, "the values do not match their checksum"
        return span, examples

    blocks = zip(pairwise([0, *stops]), sums, strict=True)
    return map_blocks(check, blocks, threads, max(BLOCK_BYTES, column.field.nbytes))


def _place(description: Description, source: str, span: range) -> str:
    place = f"source '{source}', rows {span.start}:{span.stop}"
    if manifest := description.manifest:
        shards = manifest.sources[source]
        shard = shards[bisect_right([*accumulate(rows for _, rows in shards)], span.start)][0]
        return f"{place}, in the shard {manifest.folder}/{shard}"
    return place

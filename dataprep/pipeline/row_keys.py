"""A hash for each row of a source as read, which is the same whenever the row is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np
import xxhash

from dataprep.formats import Input
from dataprep.inputs.input_table import Inputs
from dataprep.inputs.stamps import digest_of
from dataprep.parallel.sharing import Sharing
from dataprep.pipeline.part import Part
from dataprep.recipe import Recipe
from dataprep.store.description import feed
from dataprep.table import Array, Bad, Column, Field
from dataprep.table.blocks import apart_from_bad
from dataprep.table.rows import as_array
from dataprep.table.summaries import summaries

_KEY = np.dtype("S16")

FileHashes = Mapping[str, Sequence[tuple[str, str]]]
"""For each pattern, the name and the hash of each of its files."""


def by_file_name(hashes: FileHashes) -> dict[str, str]:
    return {name: hash for files in hashes.values() for name, hash in files}


def sources_behind(recipe: Recipe, name: str) -> list[str]:
    """The source itself, and the other sources that its values depend on."""
    source = recipe.sources[name]
    groups = [other for step in source.steps for other in step.reads]
    return [each for each in (name, source.follows, *groups) if each]


class RowKeys:
    def __init__(
        self, recipe: Recipe, inputs: Inputs, hashes: Callable[[], FileHashes], sharing: Sharing
    ) -> None:
        self._recipe, self._inputs, self._hashes = recipe, inputs, hashes
        self._sharing = sharing
        self._known: dict[tuple[str, str], Array] = {}

    def of(self, name: str, part: Part) -> Array:
        """For each row of the part as it was read."""
        label = next(p for p, table in self._inputs.items() if table is part.input)
        if (name, label) not in self._known:
            keys, *others = (
                self._of_source(each, label) for each in sources_behind(self._recipe, name)
            )
            if others:
                rows = zip(keys, *others, strict=True)
                keys = (xxhash.xxh3_128_digest(b"".join(row)) for row in rows)
            self._known[name, label] = np.fromiter(keys, _KEY)
        return self._known[name, label]

    def _of_source(self, name: str, part: str) -> Iterator[bytes]:
        source = self._inputs[part].readings[name]
        of_files = bool(source.files)
        for number, item in enumerate(source.items):
            # Splits and items that have steps of their own make other rows of the same input.
            salt = digest_of(
                item.reading.model_dump(include={"select", "steps", "format"})
            ).encode()
            if of_files:
                hashes = chain.from_iterable(
                    self._hashes()[path] for path in item.reading.from_ or ()
                )
                yield from _file_keys(item.files, list(hashes), salt)
            else:
                yield from _cell_keys(
                    item.column, salt, self._sharing.about("keys", name, part, number)
                )


def _file_keys(
    files: Sequence[Input], hashes: list[tuple[str, str]], salt: bytes
) -> Iterator[bytes]:
    """A series depends on each of its files, and an archive's member on all the hashed files.

    No two files have one name: `locate` sees to that.
    """
    by_name, everything = dict(hashes), digest_of(hashes)
    for file in files:
        text = "\0".join(f"{by_name.get(each.name, everything)}/{each.name}" for each in file.files)
        yield xxhash.xxh3_128_digest(salt + text.encode(errors="surrogatepass"))


def _cell_keys(column: Column, salt: bytes, sharing: Sharing) -> Iterator[bytes]:
    summarise = partial(_keys_of_block, column.field, salt)
    return chain.from_iterable(summaries([[as_array(column, Bad)]], summarise, sharing))


def _keys_of_block(field: Field, salt: bytes, block: Array) -> list[bytes]:
    block, bad = apart_from_bad(block, field)
    keys = []
    for row in range(len(block)):
        digest = xxhash.xxh3_128(b"bad" if row in bad else salt)
        feed(digest, block[row : row + 1], field)
        keys.append(digest.digest())
    return keys

"""`load`, and the dataset that it gives."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dataprep.batching import whole_number
from dataprep.errors import DataprepError, about, choices, listing
from dataprep.loader.batches import BUFFER_BYTES, Batches
from dataprep.loader.finishing import Finishing
from dataprep.loader.order import Order
from dataprep.loader.padding import Pad, Padding
from dataprep.loader.sampling import shapes_in, weights_of
from dataprep.loader.selection import Selection
from dataprep.loader.structure import flatten, nest
from dataprep.origins.attachment import Origins
from dataprep.remote import dataset_on_demand, is_remote
from dataprep.store.encoded import decoded
from dataprep.store.metadata import read_record
from dataprep.store.pipeline_facts import column_names
from dataprep.store.reader import Stored
from dataprep.table import Field, Rows, stack


def load(
    path: str | os.PathLike[str],
    split: str | Iterable[str] | None = None,
    sources: str | Iterable[str] | None = None,
    *,
    check: bool = True,
    decode: bool = True,
    cache_bytes: int | None = None,
) -> "Dataset":
    """Open a split of any Fuel file. No example is read yet.

    Args:
        path: The HDF5 file, or its `s3://` URL. If it has shards, they must be beside it.
        split: A split's name, which may be left out if the file has only one. Several names are
            joined as Fuel joins them: in the file's order, each row once.
        sources: The name of a source, or several. Default: those that all of the splits have.
        check: Compare the file's metadata with its seal now, and each row or its block with a
            checksum when it is first read. Only files that dataprep wrote have these.
        decode: Give a source that was built with `encode` as arrays, not as the bytes of files.
        cache_bytes: For a URL, the most of the dataset that the cache keeps. If it has more,
            `shuffle=True` mixes it through a buffer. Default: half of the disk's free space.

    Returns:
        A `Dataset`. Index it for examples, or call its `batches` method for an epoch.

    Raises:
        DataprepError: The file is missing or damaged, or lacks a split or source. Damage to rows
            is raised when they are read.

    Example:
        train = dataprep.load("digits.hdf5", split="train")
        image = train[5]["features"]
        labels = train[10:20]["targets"]
    """
    if cache_bytes is not None:
        cache_bytes = whole_number("cache_bytes", cache_bytes, 1)
    stored = Stored(dataset_on_demand(path, cache_bytes), mapped=True, check=check)
    # The order may depend on the arguments, but not on what one machine has in its cache.
    in_runs = cache_bytes is not None and is_remote(path) and cache_bytes < stored.size
    description = stored.description
    with about(path):
        if split is None and len(description.splits) > 1:
            raise DataprepError(f"say which split to load: {listing(description.splits)}")
        splits = _chosen("split", split, description.splits)
        shared = [
            name
            for name in description.fields
            if all(name in description.splits[split] for split in splits)
        ]
        names = shared if sources is None else _chosen("source", sources, description.fields)
        if not shared or not set(names) <= set(shared):
            lacking = [name for name in names or description.fields if name not in shared]
            raise DataprepError(
                f"split {' + '.join(splits)} lacks {listing(lacking)}. "
                f"It has: {listing(shared) or 'no source'}."
            )
    whole = sources is None and len(names) == len(description.fields)
    structure = description.record.structure if description.record and whole else None
    return Dataset(Selection(stored, splits, names, bool(decode), in_runs), structure)


def _chosen(kind: str, wanted: str | Iterable[str] | None, valid: Mapping[str, Any]) -> list[str]:
    given = valid if wanted is None else wanted
    several = np.iterable(given) and not isinstance(given, str | bytes)
    names: list[Any] = list(given) if several else [given]
    if not names:
        raise DataprepError(f"name at least one {kind}. The file has: {listing(valid)}.")
    for name in names:
        if not isinstance(name, str):
            raise DataprepError(
                f"a {kind} is chosen by its name, which is text, not by {name!r}. "
                f"The file has: {listing(map(repr, valid))}."
            )
        if name not in valid:
            raise DataprepError(f"there is no {kind} {name!r}. {choices(str(name), valid)}")
    return list(dict.fromkeys(map(str, names)))


class Dataset:
    """The rows of a split, as `{source: array}`. Safe to pickle, fork and share among threads."""

    def __init__(self, selection: Selection, structure: Any) -> None:
        self._selection, self._structure = selection, structure
        self._origins: Origins | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_origins": None}  # A worker that needs them reads them itself.

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(self._selection.columns)

    @property
    def element_spec(self) -> Any:
        """The `dtype` and `shape` of each source, nested as an example is."""
        return nest(self._structure, self._fields)

    @property
    def rates(self) -> dict[str, int]:
        """The sample rate of each source that holds sound, or a spectrogram of it."""
        return {name: field.rate for name, field in self._fields.items() if field.rate}

    @property
    def classes(self) -> dict[str, tuple[str, ...]]:
        """The class names, in label order, of each source that has them."""
        return {name: field.classes for name, field in self._fields.items() if field.classes}

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """The name of each stored column, for each source that was made of a table's columns."""
        return column_names(self._selection.pipeline, self._fields)

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        """The axis labels, batch first, of each source that has them."""
        return {name: field.axes for name, field in self._fields.items() if field.axes}

    @property
    def _fields(self) -> dict[str, Field]:
        return dict(self._selection.fields)

    def __len__(self) -> int:
        return self._selection.rows

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}: {field}" for name, field in self._fields.items())
        return f"<Dataset {' + '.join(self._selection.splits)}, {len(self):,} rows of {fields}>"

    def __getitem__(self, index: Any) -> Any:
        """One example for an integer; a batch for a slice, a list of integers or a mask."""
        if not isinstance(index, slice) and np.ndim(index) == 0:
            return self.__getitems__([index])[0]
        return nest(self._structure, self._selection.take_decoded(self._rows(index)))

    def __getitems__(self, indices: Any) -> list[Any]:
        """Several examples from one read. PyTorch's DataLoader calls this for each batch."""
        block = self._selection.take_decoded(self._rows(indices))
        return [
            nest(self._structure, dict(zip(block, values, strict=True)))
            for values in zip(*block.values(), strict=True)
        ]

    def __iter__(self) -> Iterator[Any]:
        size = min(decoded(column).block_rows for column in self._selection.columns.values())
        for start in range(0, len(self), size):
            yield from self.__getitems__(slice(start, start + size))

    def subset(self, rows: Any) -> "Dataset":
        """A dataset of some of these rows. Nothing is read or copied.

        Args:
            rows: A slice, a mask, or row numbers in any order.

        Returns:
            A `Dataset` of those rows, in that order.

        Example:
            few = train.subset(range(100))
        """
        if isinstance(rows, range) and rows.step == 1 and 0 <= rows.start <= rows.stop <= len(self):
            rows = slice(rows.start, rows.stop)
        # A copy of the numbers, since the caller may go on to shuffle them in place.
        return Dataset(self._selection.subset(copy(self._rows(rows))), self._structure)

    def origins(self, row: int) -> list[tuple[str, int]]:
        """Each input row that an example was made from.

        Args:
            row: The example's number in this dataset.

        Returns:
            Pairs of a file and a row of it, from 0. A file that is one example has only row 0.
            Where the cache lacks a file's name, it reads like "file 17 of photos/*/*.jpg". The list
            is empty for rows that came from Python values, and in files without origins.

        Example:
            for file, row in train.origins(5):
                print(file, row)
        """
        if not isinstance(row, int | np.integer) or isinstance(row, bool):
            raise TypeError(f"origins takes the number of one row, not {row!r:.60}")
        (row,) = self._rows([row])
        if self._origins is None:
            with self._selection.handle.metadata() as file:
                self._origins = Origins(read_record(file) if self._selection.handle.seal else None)
        return self._origins.of(*self._selection.place_of(row))

    def collate(self, examples: Any, pad: Pad = 0) -> Any:
        """A `collate_fn` for PyTorch's DataLoader, which pads as `batches(pad=...)` does.

        Args:
            examples: A list of this dataset's examples; or a batch, as a DataLoader with
                `batch_size=None` passes it.
            pad: The number to pad with. Set it with `functools.partial`. A source that has an
                ignored label is padded with that label.

        Returns:
            The batch, with a tensor for each source of numbers and each mask, and lists of text.

        Example:
            loader = DataLoader(train, batch_size=32, num_workers=4, collate_fn=train.collate)
        """
        import torch

        if isinstance(examples, list):
            flat = [flatten(self._structure, example) for example in examples]
            batch = {n: stack([each[n] for each in flat], f) for n, f in self._fields.items()}
        else:
            batch = flatten(self._structure, examples)
        padding = Padding(self._fields, self._structure, pad, self._selection.ignored_labels)
        tensors = {
            name: values.tolist() if values.dtype.kind in "ST" else torch.from_numpy(values)
            for name, values in padding(batch).items()
        }
        return nest(padding.structure, tensors)

    def _rows(self, index: Any) -> Rows:
        count = len(self)
        if isinstance(index, slice):
            span = range(count)[index]
            if span.step == 1:
                return span or range(0)
            return np.arange(span.start, span.stop, span.step)
        rows = np.asarray(index)
        if rows.shape == (0,):
            return range(0)
        if rows.dtype == bool and rows.shape == (count,):
            return np.flatnonzero(rows)
        if rows.ndim != 1 or rows.dtype.kind not in "iu" or isinstance(index, tuple):
            raise TypeError(
                f"rows are chosen by an integer, a slice, a list of integers or a mask of {count} "
                f"booleans, not by {index!r:.60}. A source comes second: dataset[ROWS][NAME]."
            )
        lowest, highest = int(rows.min()), int(rows.max())
        if lowest < -count or highest >= count:
            raise IndexError(
                f"row {highest if highest >= count else lowest} is out of range: "
                f"split {' + '.join(self._selection.splits)} has {count} rows"
            )
        rows = rows.astype(np.int64, copy=False)
        return rows % count if lowest < 0 else rows

    def batches(
        self,
        batch_size: int,
        *,
        shuffle: bool | str = False,
        seed: int = 0,
        epoch: int | None = None,
        drop_last: bool = False,
        rank: int = 0,
        world_size: int = 1,
        weights: ArrayLike | None = None,
        balance: str | None = None,
        bucket: str | None = None,
        steps: Mapping[str, Any] | None = None,
        pad: Pad | None = None,
        transform: Callable[..., Any] | None = None,
        workers: int = 0,
        processes: bool = False,
        buffer_bytes: int = BUFFER_BYTES,
    ) -> Batches:
        """Minibatches, an epoch for each loop over them.

        Args:
            batch_size: The rows in a batch.
            shuffle: `True` lets any row land anywhere, but mixes a large compressed file through a
                buffer. `"exact"` never uses the buffer, however slow that is.
            seed: With `epoch`, decides the order.
            epoch: The epoch's number. If it is left out, each loop is the next epoch, from 0.
            drop_last: Leave out a short last batch.
            rank: Which of the `world_size` processes this is, from 0.
            world_size: How many processes share the epoch. Each gets equally many batches.
            weights: A weight for each row. Rows are drawn by it, as many as there are.
            balance: A source of labels. Rows are drawn evenly among its classes.
            bucket: A ragged source. Batches have rows of similar length, and come shuffled.
            steps: For each source, steps as a recipe writes them, or `random_crop`,
                `random_resized_crop` and `flip`. Masks and boxes that follow it move with it.
            pad: Give each ragged source as one array, padded with this number, and `SOURCE_mask`
                beside it. A dict gives each source a number of its own.
            transform: A function from a batch to what the loop gets. If it has a parameter `rng`,
                that gets a numpy generator, seeded by `seed`, `epoch` and the batch's rows.
            workers: How many threads read ahead, decode, and apply `steps` and `transform`.
                They never change a batch.
            processes: Do all but the reading in `workers` processes instead.
            buffer_bytes: How much of a compressed file is read and mixed at a time.

        Returns:
            `Batches`, which yields `{source: array}` and has a `len`. Its `state_dict` and
            `load_state_dict` resume an epoch in the middle.

        Example:
            batches = train.batches(128, shuffle=True)
            for epoch in range(10):
                for batch in batches:
                    images, labels = batch["features"], batch["targets"]
        """
        selection = self._selection
        order = Order(
            selection,
            shuffle,
            whole_number("buffer_bytes", buffer_bytes, 1),
            weights_of(selection, weights, balance),
            None if bucket is None else shapes_in(selection, bucket),
        )
        return Batches(
            selection,
            order,
            Finishing(selection, self._structure, steps, pad, transform),
            batch_size=batch_size,
            seed=seed,
            epoch=epoch,
            drop_last=drop_last,
            rank=rank,
            world_size=world_size,
            workers=workers,
            processes=processes,
        )

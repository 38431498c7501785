"""`inspect`: a dataset's metadata and, on request, the statistics of its rows."""

import dataclasses
import json
import os
from collections.abc import Collection, Sequence
from numbers import Real

from dataprep.batching import Schedule, whole_number
from dataprep.duplicates.record import Deduplication
from dataprep.errors import DataprepError, about, choices, warn
from dataprep.origins.attachment import Origins
from dataprep.remote import dataset_on_demand, local_dataset
from dataprep.report.model import Report, SourceSummary, Split
from dataprep.store.pipeline_facts import stored_pipeline
from dataprep.store.reader import Stored
from dataprep.store.verify import split_length


def inspect(
    path: str | os.PathLike[str],
    *,
    split: str | None = None,
    batch_size: int | None = None,
    drop_last: bool = False,
    world_size: int = 1,
    stats: bool = False,
    near: bool | float = False,
    group: str | Sequence[str] | None = None,
) -> Report:
    """Describe any Fuel file. No example is read unless `stats`, `near` or `group` is given.

    Args:
        path: The HDF5 file, or its `s3://` URL.
        split: Report on this split alone. Default: all of them.
        batch_size: Also count each split's minibatches of this many rows.
        drop_last: Do not count a short last minibatch.
        world_size: Count the minibatches that each of this many processes gets.
        stats: Read every row, for statistics, class balance, duplicates and leaks between splits.
        near: As `stats`, and also look for edited copies of images, texts and embeddings. A number
            from 0 to 1 is the similarity at which two examples count as copies.
        group: As `stats`, and report each value of this source, or of these, that is in two
            splits. Default: the recipe's `group`, and sources named like `patient` or `speaker`.

    Returns:
        A `Report`, with `sources` and `splits` by name. With `stats`, its `findings` has a sentence
        for each thing that deserves a look. `to_dict()` gives what `inspect --json` prints.

    Raises:
        DataprepError: The file is missing, lacks the split, or has damage in what is read.

    Example:
        report = dataprep.inspect("digits.hdf5", batch_size=128, stats=True)
        print(report.splits["train"].chunks, report.findings)
    """
    if batch_size is not None:
        batch_size = whole_number("the batch size", batch_size, 1)
    world_size, drop_last = whole_number("the world size", world_size, 1), bool(drop_last)
    groups = (
        list(map(str, group)) if isinstance(group, list | tuple) else [str(group)] * bool(group)
    )
    near, stats = _truth_or_similarity(near), bool(stats or near or groups)
    with Stored(local_dataset(path) if stats else dataset_on_demand(path), check=stats) as stored:
        description = stored.description
        if damage := stored.seal_damage():
            warn(f"{damage}. Run `dataprep verify` on it.")
        record = description.record
        recipe = record and record.recipe
        if recipe and (limit := recipe.get("output", {}).get("limit")):
            warn(f"{path} is a trial build, with at most {limit:,} rows a split")
        _warn_of_uneven_spacing(stored_pipeline(description), description.fields)
        splits = {}
        for name, sources in description.splits.items():
            with about(f"{path}, split '{name}'"):
                splits[name] = Split(split_length(sources), list(sources))
        splits = {name: splits[name] for name in chosen_splits(splits, split, path)}
        if batch_size is not None:
            for name, summary in splits.items():
                schedule = Schedule(summary.rows, batch_size, drop_last, world_size)
                splits[name] = _with_chunks(summary, schedule)
        shards = description.manifest.sizes if description.manifest else {}
        report = Report(
            path=stored.path,
            bytes=stored.size,
            shards=len(shards),
            sources={name: _source(stored, name) for name in description.fields},
            splits=splits,
            batch_size=batch_size,
            drop_last=drop_last,
            world_size=world_size,
            record=record.as_json() if record else None,
            dedupe=Deduplication.among(record.attachments) if record else None,
        )
        if not stats:
            return report
        from dataprep.report.survey import with_statistics

        return _with_origins(
            with_statistics(report, stored.decoded(), near, groups), Origins(record)
        )


def _warn_of_uneven_spacing(pipeline: bytes | None, stored: Collection[str]) -> None:
    for name, source in (json.loads(pipeline)["sources"] if pipeline else {}).items():
        if name in stored and source.get("spacings") and not source.get("follows"):
            least, most = (" x ".join(f"{n:.3g}" for n in each) for each in source["spacings"])
            warn(
                f"the scans of '{name}' differ in spacing, from {least} to {most} mm. To give "
                "them one, begin its steps with a step such as `resize: {spacing: [1, 1, 1]}`."
            )


def _with_origins(report: Report, origins: Origins) -> Report:
    places = (place for finding in report.paired for pair in finding.pairs for place in pair)
    texts = {f"{split}[{row}]": origins.text(split, row) for split, row in places}
    return dataclasses.replace(report, origins={row: text for row, text in texts.items() if text})


def _truth_or_similarity(near: object) -> bool | float:
    if near is None or isinstance(near, bool):
        return bool(near)
    if isinstance(near, Real) and 0 < float(near) <= 1:
        return float(near)
    raise DataprepError(f"near is True, False, or a similarity above 0 and at most 1, not {near!r}")


def chosen_splits(splits: Collection[str], split: str | None, path: object) -> list[str]:
    if split is None:
        return list(splits)
    if not isinstance(split, str) or split not in splits:
        raise DataprepError(f"{path} has no split {split!r}. {choices(str(split), splits)}")
    return [split]


def _with_chunks(split: Split, schedule: Schedule) -> Split:
    return dataclasses.replace(
        split,
        chunks=schedule.chunks,
        full_chunks=schedule.full_chunks,
        last_chunk=schedule.last_chunk,
        padded=schedule.padded,
        dropped=schedule.dropped,
    )


def _source(stored: Stored, name: str) -> SourceSummary:
    field, storage = stored.description.fields[name], stored.storage(name)
    encoding, field = field.encoding, field.decoded
    return SourceSummary(
        shape=field.shape,
        dtype=field.type_name,
        rows=stored.description.rows[name],
        axes=field.axes,
        classes=field.classes,
        compression=storage.compression,
        storage_chunks=storage.storage_chunks,
        encoding=encoding.format if encoding else None,
    )

"""Builds a recipe: locate, read, plan, write."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

from dataprep.build.convert import Means, Outcome, RecipeLike
from dataprep.build.destination import Destination, claim
from dataprep.build.locate import Located, locate, require_unchanged
from dataprep.build.plan import Plan, plan
from dataprep.build.provenance import record_of
from dataprep.build.read import read_parts
from dataprep.build.settle import Settler
from dataprep.build.stamps import Stamps
from dataprep.build.unpack import unpack
from dataprep.build.workers import hire
from dataprep.download import Settings
from dataprep.errors import DataprepError
from dataprep.progress import note
from dataprep.recipe import Recipe, load_recipe
from dataprep.store.description import Record
from dataprep.table import Bad, Field, Workspace
from dataprep.table.blocks import fail_or_skip


def run(
    given: RecipeLike,
    output: Path | None,
    splits: Mapping[str, Any] | None,
    options: Mapping[str, Any],
    means: Means,
) -> Outcome:
    loaded = load_recipe(given, splits, options)
    recipe, output = loaded.recipe, output or loaded.output
    loaded.require_sources()
    stamps = Stamps(means.settings.cache)
    with claim(output, means.force) as destination:
        located = locate(loaded, means.settings)
        _protect_inputs(located, destination)
        # Inputs are hashed while they are converted, unless the hash is needed first.
        record = _in_background(partial(record_of, recipe, located, stamps))
        if not means.force and destination.holds(lambda: record().fingerprint, stamps):
            note(f"{output} is up to date")
        else:
            destination.protect_appended()
            _build(recipe, located, record, destination, means)
        if recipe.output.limit:
            note(f"{output} is a trial build, with at most {recipe.output.limit:,} rows a split")
        fingerprint = record().fingerprint or ""
        stamps.mark_sound(destination.path, fingerprint)
    return Outcome(str(output), fingerprint, _watched(located))


def _build(
    recipe: Recipe,
    located: Mapping[str, Located],
    record: Callable[[], Record],
    destination: Destination,
    means: Means,
) -> None:
    shard_rows = recipe.output.shard_rows
    with hire(means.jobs, means.scheduler, bool(shard_rows)) as workers:
        kept = destination.shards.spills(record().fingerprint or "") if shard_rows else None
        settler = Settler(workspace(recipe, destination), workers, shard_rows, kept)
        planned = open_recipe(recipe, located, means.settings, settler)

        def final_record() -> Record:
            found = record()
            require_unchanged(*located.values())
            return replace(found, skipped=planned.skipped)

        destination.write(planned.columns, planned.splits, final_record, recipe.output, workers)


def _in_background(work: Callable[[], Record]) -> Callable[[], Record]:
    """On a daemon thread, so that an error need not wait for a terabyte to be hashed."""
    future: Future[Record] = Future()

    def settle() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=settle, daemon=True).start()
    return future.result


def workspace(recipe: Recipe, destination: Destination) -> Workspace:
    return Workspace(destination.scratch, Bad if recipe.on_error == "skip" else fail_or_skip)


def open_recipe(
    recipe: Recipe,
    located: Mapping[str, Located],
    settings: Settings,
    settler: Settler,
    known: Mapping[str, Field] | None = None,
) -> Plan:
    files = {pattern: each.files for pattern, each in located.items()}
    parts = read_parts(recipe, unpack(files, settings.limits, settler.work), settler.work)
    return plan(recipe, parts, settler, known)


def _protect_inputs(located: Mapping[str, Located], destination: Destination) -> None:
    if destination.path.exists():
        output = destination.path.stat()
        for file in (file for each in located.values() for file in each.files):
            if os.path.samestat(output, os.stat(file.path)):
                raise DataprepError(f"{file.name} is both an input and the output. Pass -o FILE.")


def _watched(located: Mapping[str, Located]) -> list[tuple[str, str, str]] | None:
    watched = []
    for each in located.values():
        if each.local and each.stamp and each.stamp.settled:
            watched.append((*each.local, each.stamp.digest))
        elif not each.pinned:
            return None
    return watched

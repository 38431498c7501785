"""`to_h5` of a recipe: load, claim, locate, read, plan, write."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from dataprep.api.data_files import DataFiles
from dataprep.api.input_names import cache_names
from dataprep.api.options import BuildOptions, Request
from dataprep.api.splits_lock import lock_of, watch, with_lock
from dataprep.download import Settings
from dataprep.duplicates import record as duplicates
from dataprep.errors import DataprepError, about
from dataprep.formats import Input
from dataprep.inputs.locate import Located, locate, require_unchanged
from dataprep.inputs.sources import read_sources
from dataprep.inputs.stamps import Stamps, stamp_all
from dataprep.inputs.step_files import with_step_files
from dataprep.inputs.trial import rows_needed
from dataprep.inputs.unpack import unpack
from dataprep.origins.attachment import ORIGINS, pack_origins
from dataprep.output.claim import claim
from dataprep.output.destination import Destination
from dataprep.output.freshness import Watched, remember_request
from dataprep.output.provenance import Provenance, provenance_of, without_private_text
from dataprep.parallel import cores
from dataprep.parallel.sharing import Sharing
from dataprep.parallel.tally import noting_counts
from dataprep.parallel.threads import detached
from dataprep.parallel.workers import Workers, start_workers
from dataprep.patterns import is_glob, walk
from dataprep.pipeline.agreement import require_same_values
from dataprep.pipeline.dealing import History
from dataprep.pipeline.fitted import Like, Pipeline
from dataprep.pipeline.plan import Plan, plan
from dataprep.pipeline.reuse import Earlier, Reuse
from dataprep.progress import note
from dataprep.recipe import Loaded, Recipe, load_recipe
from dataprep.recipe.code import load_code
from dataprep.splits.history import Lock
from dataprep.splits.holdings import NAMED_FILES, SERIES_ROWS, pack_holdings
from dataprep.steps.user_code import FromFile
from dataprep.store.description import Record
from dataprep.store.reader import Stored
from dataprep.table import Bad, Column, Workspace, fail
from dataprep.table.blocks import fail_or_skip
from dataprep.table.spiller import Spiller, pieces_are_current


def build(request: Request, options: BuildOptions, call: Any) -> Path | str:
    """`call` stands for the request, so that the same one can later return at once."""
    stamps = Stamps(options.settings.cache)
    watched = [_watch(request.like)] if request.like else []
    loaded = load_recipe(request.recipe, request.splits, request.output_options, request.changes)
    output = request.output or loaded.output
    loaded.require_sources()
    loaded = load_code(loaded, request.allow_code)
    like = _pipeline_in(request.like) if request.like else None
    with claim(output, options.force, options.settings) as destination, ExitStack() as stack:
        lock = lock_of(loaded, output)
        lock_as_read = watch(lock) if lock else None
        located = locate(loaded, options.settings)
        _protect_inputs(located, destination)
        if loaded.recipe.output.limit:
            destination.protect_from_trial()
        sharded = bool(loaded.recipe.output.shard_rows)

        @cache
        def workers() -> Workers:
            """A build that is up to date starts none."""
            return stack.enter_context(start_workers(options.jobs, options.scheduler, sharded))

        lent = like.to_bytes() if like else None
        describe = partial(provenance_of, loaded, located, stamps, lent)
        # Shards are named by the inputs' hashes. One file is written while they are worked out.
        hashing = cache(partial(describe, workers)) if sharded else detached(describe).result
        data_files = DataFiles(loaded.code, destination.path, stamps)

        def hashed() -> Provenance:
            return with_lock(data_files.added_to(hashing()), lock)

        if cores() == 1:
            hashed()
        if destination.needs_writing(lambda: hashed().record.fingerprint, stamps):
            destination.protect_appended()
            if not _describe_again(loaded, hashed, destination):
                with noting_counts():
                    _write(
                        loaded,
                        located,
                        like,
                        lock,
                        data_files,
                        hashed,
                        destination,
                        options,
                        workers(),
                    )
        cache_names(located, hashed(), options.settings.cache)  # It may have been built elsewhere.
        fingerprint = hashed().record.fingerprint or ""
        destination.mark_fresh(fingerprint, stamps)
        data_files.remember()
    if limit := loaded.recipe.output.limit:
        note(f"{output} is a trial build, with at most {limit:,} rows a split")
    watched += _inputs_to_watch(loaded, located)
    if data_files.paths:
        watched.append(None)
    if lock is not None:  # If this build wrote it, the earlier stamp is not the output's.
        watched.append(lock_as_read if watch(lock) == lock_as_read else None)
    if isinstance(output, Path) and None not in watched:
        remember_request(call, output, fingerprint, filter(None, watched), stamps)
    return output


def _pipeline_in(path: Path) -> Pipeline:
    from dataprep.pipeline.recall import pipeline_of

    return pipeline_of(Stored(path).description)


def _describe_again(
    loaded: Loaded, hashed: Callable[[], Provenance], destination: Destination
) -> bool:
    """If only the description has changed, put the new one around the rows that are there."""
    if destination.earlier is None:
        return False
    if (stored := destination.same_rows(hashed().record.fingerprint)) is None:
        return False
    note("reusing every row, since only the description has changed")
    old, earlier = stored.description, destination.earlier
    record = replace(hashed().record, skipped=earlier.skipped, attachments=earlier.attachments)
    if old.manifest and old.manifest.folder == destination.shards.path.name:
        order = {
            name: [shard for shard, _ in shards] for name, shards in old.manifest.sources.items()
        }
        order = {name: order[name] for name in old.fields}
        destination.shards.commit(old.fields, order, old.splits, record, old)
    else:
        columns = {name: stored.column(name) for name in old.fields}
        output = loaded.recipe.output
        destination.write(columns, old.splits, lambda: record, output, Workers(cores()))
    return True


def _write(
    loaded: Loaded,
    located: Mapping[str, Located],
    like: Pipeline | None,
    lock: Lock | None,
    data_files: DataFiles,
    hashed: Callable[[], Provenance],
    destination: Destination,
    options: BuildOptions,
    workers: Workers,
) -> None:
    output = loaded.recipe.output
    kept = None
    if output.shard_rows:  # An input that was edited and restored has its hash, not its stamp.
        input_stamps = (each.stamp.digest for each in located.values() if each.stamp)
        kept = destination.shards.spills(hashed().record.fingerprint or "", *input_stamps)
        if options.force or not pieces_are_current(kept):
            destination.shards.remove_spills()
    spiller = Spiller(workspace(loaded, destination, Sharing(workers, output.shard_rows, kept)))
    earlier = Earlier(
        destination.path,
        Stamps(options.settings.cache),
        lambda: hashed().file_hashes,
        may_reuse=destination.earlier is not None and not options.force,
    )
    trial, other = bool(output.limit), Like(like) if like else None
    history = None
    if lock is not None:
        history = History(lock, destination.replaced, earlier.path, earlier.file_hashes, trial)
    planned = read_and_plan(loaded, located, options.settings, spiller, other, earlier, history)
    data_files.settle()
    if like is not None and not options.allow_differences:
        require_same_values(planned.pipeline, like)
    attachments = planned.pipeline.attachments() | (history.attachments if history else {})
    if planned.deduplication is not None:
        attachments[duplicates.ATTACHMENT] = planned.deduplication.to_bytes()

    def final_record() -> Record:
        of_inputs = hashed().record
        require_unchanged(*located.values())
        if ORIGINS not in attachments:  # Last, since it needs the inputs' hashes.
            names = cache_names(located, hashed(), options.settings.cache, planned.file_names)
            attachments[ORIGINS] = pack_origins(planned.origins, names)
            if (files := planned.split_files) and len(planned.splits) > 1:
                known, sharing = hashed().file_hashes, spiller.sharing
                hashes = {name: files.hashes([name], known, sharing)[1] for name in planned.splits}
                attachments[NAMED_FILES] = pack_holdings(hashes)
            if planned.series_rows:
                attachments[SERIES_ROWS] = pack_holdings(planned.series_rows)
        record = replace(of_inputs, skipped=planned.skipped, attachments=attachments)
        return without_private_text(record, loaded)

    destination.write(planned.columns, planned.splits, final_record, output, workers)
    planned.written()


def workspace(loaded: Loaded, destination: Destination, sharing: Sharing) -> Workspace:
    reject = Bad if loaded.recipe.on_error == "skip" else fail_or_skip
    return Workspace(destination.scratch, reject, sharing=sharing)


def read_and_plan(
    loaded: Loaded,
    located: Mapping[str, Located],
    settings: Settings,
    spiller: Spiller,
    like: Like | None,
    earlier: Earlier | None = None,
    history: History | None = None,
) -> Plan:
    files = unpack({p: each.files for p, each in located.items()}, settings.limits, spiller.work)
    loaded = replace(loaded, recipe=with_step_files(loaded.recipe, files))
    with loaded.placing_expressions():
        work = replace(spiller.work, rows_needed=rows_needed(loaded.recipe))
        known = (like.text_columns, like.formats, like.number_columns) if like else ()
        inputs = read_sources(loaded.recipe, files, replace(spiller, work=work), *known)
        reuse = Reuse(loaded.recipe, inputs, spiller, earlier) if earlier else None
        against = _read_against(loaded.recipe, files, spiller)
        planned = plan(loaded, inputs, spiller, like, reuse, history, against)
    return replace(planned, file_names={p: [f.name for f in each] for p, each in files.items()})


def _read_against(
    recipe: Recipe, files: Mapping[str, list[Input]], spiller: Spiller
) -> Column | None:
    """A bad row of these files is never skipped, since its copies would then stay."""
    if (reading := recipe.against) is None:
        return None
    strict = replace(spiller, work=replace(spiller.work, reject=fail))
    with about("dedupe"):
        (table,) = read_sources(reading, files, strict).values()
        (column,) = table.sources.values()
        return strict.seekable(column)


def _protect_inputs(located: Mapping[str, Located], destination: Destination) -> None:
    if destination.path.exists():
        output = destination.path.stat()
        for file in (file for each in located.values() for file in each.files):
            if os.path.samestat(output, os.stat(file.path)):
                raise DataprepError(f"{file.name} is both an input and the output. Pass -o FILE.")


def _inputs_to_watch(loaded: Loaded, located: Mapping[str, Located]) -> list[Watched | None]:
    """None for each that could change with no stamp to show it."""
    watched: list[Watched | None] = []
    for each in (part for whole in located.values() for part in (whole, *whole.linked)):
        if each.local and each.stamp and each.stamp.settled:
            watched.append((*each.local, each.stamp.digest))
        elif not each.pinned:
            watched.append(None)
    for function in loaded.code:
        if isinstance(function, FromFile):
            for path, code in [(function.path, function.code), *function.modules.values()]:
                if path.endswith(".py"):
                    stamp = _watch(Path(path))
                    watched.append(stamp if stamp and Path(path).read_bytes() == code else None)
        else:
            watched.append(None)
    return watched


def _watch(path: Path) -> Watched | None:
    if is_glob(path.name) or not path.is_file():
        return None
    place = path.name, str(path.absolute().parent)
    stamp = stamp_all(walk(*place))
    return (*place, stamp.digest) if stamp.settled else None

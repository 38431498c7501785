"""An output in an object store: built in the cache as any other is, then uploaded.

The shards go first, under names that the earlier dataset does not use for other rows. The file that
lists them goes last, and a store replaces one object in one step.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dataprep.commit import committing
from dataprep.download import Settings
from dataprep.download.objects import (
    CHANGED_MEANWHILE,
    ObjectInfo,
    object_info,
    objects_in,
    read_parts,
    remove_object,
    upload,
)
from dataprep.errors import DataprepError, warn
from dataprep.files import human_size, remove
from dataprep.inputs.stamps import Stamps
from dataprep.output.destination import Destination, claim_path, not_ours
from dataprep.output.naming import check_suffix
from dataprep.output.verified import verified_fingerprint
from dataprep.parallel import background_map
from dataprep.progress import note, progress
from dataprep.remote.cached import FILES_AT_ONCE, CachedCopy
from dataprep.remote.published import Published, beside
from dataprep.store.description import Record
from dataprep.store.header import DatasetHeader, read_header
from dataprep.store.shard_writer import earlier_record


@dataclass
class StoreDestination(Destination):
    """`path` and `earlier` are those of the copy in the cache."""

    copy: CachedCopy
    published: Published | None
    is_published: bool = False
    """Whether the store turned out to have the wanted dataset."""

    @property
    def replaced(self) -> Record | None:
        return self.published.header.record if self.published else None

    def needs_writing(self, fingerprint: Callable[[], str | None], stamps: Stamps) -> bool:
        if not self.force and self._store_has(fingerprint):
            note(f"{self.name} is up to date")
            self.is_published = True
            return False
        if self.replaced and self.replaced.has_rows_of(fingerprint()) and self._has_all_shards():
            # The new shards will have the names of those in use, and so have to be the same files.
            self.copy.download()
            self.earlier = earlier_record(self.path)
        if self.force or not verified_fingerprint(self.path, fingerprint):
            return True
        self.protect_appended(self.earlier.appended if self.earlier else ())
        note("an earlier run has built it")
        return False

    def mark_fresh(self, fingerprint: str, stamps: Stamps) -> None:
        """Nothing is remembered, since only the store knows whether its dataset is fresh."""

    def begin_commit(self) -> None:
        """The commit begins later, once the shards are uploaded. Until then Ctrl-C may stop it."""

    def _has_all_shards(self) -> bool:
        published = self.published
        return bool(published and published.header.manifest and not published.lost_shards)

    def _store_has(self, fingerprint: Callable[[], str | None]) -> bool:
        record = self.replaced
        if not (self.published and record and record.fingerprint):
            return False
        manifest = self.published.header.manifest
        was_renamed = manifest and manifest.folder != self.shards.path.name
        if record.fingerprint != fingerprint() or was_renamed:
            return False
        if lost := self.published.lost_shards:
            note(f"writing again, since the shard {lost[0]} is missing or damaged")
        return not lost


@contextmanager
def claim_in_store(
    url: str, force: bool, settings: Settings, extending: bool
) -> Iterator[Destination]:
    """Upload what the block has written, if it ends without an error."""
    copy = CachedCopy(url, settings)
    check_suffix(url)
    if settings.offline:
        raise DataprepError(f"--offline forbids writing to {url}")
    with copy.locked():
        published = Published.at(url, settings.patience)
        if extending:
            copy.download()
        elif published and published.header.record is None and not force:
            raise not_ours(url)
        is_current = published is not None and copy.has(copy.path.name, published.info)
        if extending and not is_current:
            raise _replaced_meanwhile(url)
        if not is_current and (record := earlier_record(copy.path)) and record.appended:
            remove(copy.path)  # It has its recipe's fingerprint, but more than its recipe's rows.
        with claim_path(copy.path, force=True) as local:
            destination = StoreDestination(
                url, local.path, local.scratch, local.earlier, force, copy, published
            )
            yield destination
        if not destination.is_published:
            _Upload(destination, settings.patience, extending).run()


class _Upload:
    def __init__(self, destination: StoreDestination, patience: float, extending: bool) -> None:
        self._copy, self._url = destination.copy, destination.copy.url
        self._folder, self._patience, self._extending = destination.shards, patience, extending
        self._before = destination.published.info if destination.published else None
        # Under --force, what is in the store is distrusted.
        self._trusts_store = extending or not destination.force
        with open(self._copy.path, "rb") as file:
            self._header = read_header(file)
        self._shards = list(self._header.manifest.sizes if self._header.manifest else ())

    def run(self) -> None:
        in_store = self._shards_in_store()
        missing = [
            name
            for name in self._shards
            if not self._is_there(self._path(name), in_store.get(name))
        ]
        if missing or not self._is_there(self._copy.path.name, self._before):
            names = [*map(self._path, missing), self._copy.path.name]
            size = sum((self._copy.folder / name).stat().st_size for name in names)
            note(f"uploading {human_size(size)} to {self._url}")
            with progress("uploading", size, "B") as advance:
                self._send_shards(names[:-1], advance)
                self._commit(advance)
        try:
            self._prune(set(in_store) - set(self._shards))
        except DataprepError as error:  # The work is done, and an append must not be run again.
            warn(f"some shards of an earlier dataset are still in the store: {error}")

    def _path(self, shard: str) -> str:
        return f"{self._folder.path.name}/{shard}"

    def _shards_in_store(self) -> dict[str, ObjectInfo]:
        return objects_in(beside(self._url, self._folder.path.name), self._patience)

    def _is_there(self, name: str, info: ObjectInfo | None) -> bool:
        return self._trusts_store and self._copy.has(name, info)

    def _send_shards(self, names: list[str], advance: Callable[[int], object]) -> None:
        def send(name: str) -> None:
            upload(self._copy.folder / name, url := beside(self._url, name), advance)
            if info := object_info(url, self._patience):
                self._copy.remember(name, info)

        list(background_map(send, names, FILES_AT_ONCE, FILES_AT_ONCE))

    def _commit(self, advance: Callable[[int], object]) -> None:
        """No lock spans machines, so look for another writer's work at the last moment."""
        in_store = self._shards_in_store() if self._shards else {}
        complete = all(
            self._copy.has(self._path(name), in_store.get(name)) for name in self._shards
        )
        if not complete or object_info(self._url, self._patience) != self._before:
            raise _replaced_meanwhile(self._url)
        # Of two appends that passed that check together, one would lose its rows unnoticed.
        replacing = self._before.version if self._before and self._extending else None
        if self._extending:
            committing.set()
        try:
            upload(self._copy.path, self._url, advance, replacing)
        except DataprepError:
            # If the store's reply was lost, the client's retry is refused because of our own write.
            if not (self._extending and self._has_our_rows()):
                raise
        with suppress(DataprepError):  # Without the note, the next reader downloads the file.
            now = Published.at(self._url, self._patience)
            if now and now.header.seal == self._header.seal and not now.lost_shards:
                self._copy.remember_dataset(now)

    def _has_our_rows(self) -> bool:
        """Another run may have appended more by now."""
        now = Published.at(self._url, self._patience)
        manifest = now and now.header.manifest
        return bool(manifest and manifest.sizes.keys() >= set(self._shards))

    def _prune(self, others: set[str]) -> None:
        """Remove our shards that no dataset needs, such as the earlier one's and a killed run's."""
        unused = {name for name in others if self._folder.owns(name)}
        for header in self._datasets_beside() if unused else ():
            if header.manifest and header.manifest.folder == self._folder.path.name:
                unused -= set(header.manifest.sizes)
        urls = [beside(self._url, self._path(name)) for name in unused]
        list(background_map(remove_object, urls, FILES_AT_ONCE, FILES_AT_ONCE))

    def _datasets_beside(self) -> Iterator[DatasetHeader]:
        """A copy under another name still reads these shards. So may a newer dataset."""
        suffixes = (".h5", ".hdf5", self._copy.path.suffix)
        for name in objects_in(self._url.rpartition("/")[0], self._patience):
            if Path(name).suffix in suffixes:
                yield read_parts(beside(self._url, name), read_header)


def _replaced_meanwhile(url: str) -> DataprepError:
    return DataprepError(f"{url}: {CHANGED_MEANWHILE}.")

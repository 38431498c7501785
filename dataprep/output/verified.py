"""Whether a dataset is the wanted one and undamaged, judged by reading all of it."""

from collections.abc import Callable
from pathlib import Path

from dataprep.errors import DataprepError
from dataprep.parallel import cores
from dataprep.progress import note
from dataprep.store.reader import Stored
from dataprep.store.shard_writer import ShardFolder, earlier_record
from dataprep.store.verify import find_damage


def verified_fingerprint(path: Path, wanted: Callable[[], str | None]) -> str | None:
    """The dataset's fingerprint, if it is the wanted one and every row has its checksum."""
    record = earlier_record(path)
    if record is None or not record.fingerprint or record.fingerprint != wanted():
        return None
    if damage := damage_to(path):
        note(f"building again, since the output is damaged: {damage[0]}")
        return None
    manifest, shards = Stored(path).description.manifest, ShardFolder(path)
    if manifest and manifest.folder != shards.path.name:
        return None  # It was renamed. Building it again gives it shards of its own.
    shards.prune(manifest.sizes if manifest else ())  # The run may have died just before.
    return record.fingerprint


def damage_to(path: Path) -> list[str]:
    try:
        with Stored(path) as stored:
            return find_damage(stored, cores())
    except DataprepError as error:
        return [str(error)]

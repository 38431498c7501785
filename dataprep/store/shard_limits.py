"""How many shards a dataset may have, and from how many on other readers need care."""

from dataprep.errors import DataprepError, warn
from dataprep.progress import note
from dataprep.store.columns import open_file_limit

MOST_SHARDS = 500
MOST_SHARDS_ON_REQUEST = 100_000
_MACOS_OPEN_FILES = 256
_OTHER_OPEN_FILES = 56  # Left for whatever else the reading program has open.


def check_count(shards: int, many_shards: bool) -> None:
    if shards > MOST_SHARDS_ON_REQUEST:
        raise DataprepError(
            f"this makes more than {MOST_SHARDS_ON_REQUEST:,} shards, which is the limit even with "
            "--many-shards. Raise --shard-rows (shard_rows in a recipe's output or in Python)."
        )
    if shards > MOST_SHARDS and not many_shards:
        raise DataprepError(
            f"this makes more than {MOST_SHARDS} shards. Fuel and h5py keep every shard open, and "
            "fail or read filler once shards outnumber their limit on open files, often 1,024, and "
            f"{_MACOS_OPEN_FILES} on macOS. Raise shard_rows; or, if only dataprep.load will read "
            "this, pass --many-shards (many_shards in a recipe's output or in Python)."
        )


def advise_on_open_files(shards: int) -> None:
    """A warning if Fuel would read filler on this machine, and a note if it would on a Mac."""
    needed, limit = shards + _OTHER_OPEN_FILES, open_file_limit()
    if needed > min(limit, _MACOS_OPEN_FILES):
        tell = warn if needed > limit else note
        tell(
            f"Fuel and h5py keep all {shards:,} shards open, and fail or read filler for those "
            f"past the limit on open files, which is {limit:,} here and {_MACOS_OPEN_FILES} by "
            f"default on macOS. Where it is lower, run `ulimit -n {2 * needed}` before using them. "
            "dataprep.load has no such limit."
        )

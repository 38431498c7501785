"""Listing, writing and removing objects in S3. An object is written whole, or not at all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from dataprep.download.failures import DownloadError
from dataprep.download.stores import as_user_error, connect
from dataprep.parallel.threads import detached

T = TypeVar("T")

# S3 allows an object 10,000 parts. Each part that is under way is held in memory.
_PART_BYTES, _MOST_PARTS, _PARTS_AT_ONCE = 8 << 20, 9000, 4
_HEADER_BLOCK = 1 << 18
_CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict")

CHANGED_MEANWHILE = "another run wrote to it meanwhile, so this one did not. Run it again"
_REPLACED = "it was replaced or removed after it was opened. Load it again"
_ATTEMPTS = 3


class ObjectInfo(NamedTuple):
    size: int
    version: str
    """Changes whenever the bytes do."""


def object_info(url: str, patience: float) -> ObjectInfo | None:
    """None if there is no such object."""

    def ask(store: Any, path: str) -> ObjectInfo | None:
        try:
            info = store.info(path)
        except FileNotFoundError:
            _require_bucket(store, path)
            return None
        if info["type"] == "directory":
            raise IsADirectoryError
        return _info(info)

    return _within(patience, ask, url)


def objects_in(folder: str, patience: float) -> dict[str, ObjectInfo]:
    """By name. A folder exists only by holding objects, so a missing one is empty."""

    def ask(store: Any, path: str) -> dict[str, ObjectInfo]:
        try:
            files = [each for each in store.ls(path, detail=True) if each["type"] == "file"]
        except FileNotFoundError:
            return {}
        return {each["name"].rpartition("/")[2]: _info(each) for each in files}

    return _within(patience, ask, folder)


def read_parts(url: str, read: Callable[[IO[bytes]], T]) -> T:
    """Give `read` the object as a file, of which only the parts that it reads are downloaded."""
    with _explained(url):
        store, path = connect(url)
        with store.open(path, "rb", block_size=_HEADER_BLOCK, cache_type="blockcache") as file:
            return read(file)


def read_span(url: str, version: str, span: tuple[int, int]) -> bytes:
    """The bytes from a start up to a stop, of that version of the object and no other."""
    from aiohttp import ClientError
    from botocore.exceptions import BotoCoreError
    from fsspec.asyn import sync

    start, stop = span
    wanted = {"Range": f"bytes={start}-{stop - 1}", "IfMatch": f'"{version}"'}
    with _explained(url, conflict=_REPLACED):
        store, path = connect(url)
        bucket, _, key = path.partition("/")
        for _attempt in range(_ATTEMPTS):  # The client repeats a request, but not a cut reply.
            try:
                reply = store.call_s3(
                    "get_object", Bucket=bucket, Key=key, **wanted, **store.req_kw
                )
            except FileNotFoundError:
                raise DownloadError(_REPLACED) from None
            if reply["ETag"].strip('"') != version:
                raise DownloadError(_REPLACED)
            if reply["ContentLength"] != stop - start:
                raise DownloadError("the store does not send parts of a file")
            with suppress(ClientError, BotoCoreError, TimeoutError):
                return bytes(sync(store.loop, reply["Body"].read))
        raise DownloadError(f"the store broke off its reply {_ATTEMPTS} times")


def upload(
    file: Path, url: str, advance: Callable[[int], object], replacing: str | None = None
) -> None:
    """With `replacing`, the store refuses unless the object is still of that version."""
    from fsspec.callbacks import Callback

    class Progress(Callback):  # type: ignore[misc]
        def relative_update(self, inc: int = 1) -> None:
            advance(inc)

    with _explained(url):
        store, path = connect(url)
        size = file.stat().st_size
        # The client passes a condition on only for an upload of one part.
        part = max(_PART_BYTES, size if replacing else size // _MOST_PARTS)
        options = {"IfMatch": f'"{replacing}"'} if replacing else {}
        store.put_file(
            str(file), path, Progress(), chunksize=part, max_concurrency=_PARTS_AT_ONCE, **options
        )


def remove_object(url: str) -> None:
    with _explained(url):
        store, path = connect(url)
        store.rm_file(path)


@contextmanager
def _explained(url: str, conflict: str = CHANGED_MEANWHILE) -> Iterator[None]:
    with as_user_error(url):
        try:
            yield
        except PermissionError as error:
            raise DownloadError(
                f"the store refused ({error}). Check the AWS_* settings, and what that key may do"
            ) from None
        except OSError as error:
            reply = getattr(error.__cause__, "response", {})
            if reply.get("Error", {}).get("Code") in _CONFLICTS:
                raise DownloadError(conflict) from None
            raise


def _info(info: dict[str, Any]) -> ObjectInfo:
    return ObjectInfo(info["size"], info["ETag"].strip('"'))


def _require_bucket(store: Any, path: str) -> None:
    bucket, _, key = path.partition("/")
    try:
        store.call_s3("list_objects_v2", Bucket=bucket, Prefix=key, MaxKeys=1)
    except FileNotFoundError:
        raise DownloadError(f"there is no bucket '{bucket}'") from None


def _within(seconds: float, ask: Callable[[Any, str], T], url: str) -> T:
    """Without our time-out, the client may try a dead server for minutes."""
    with _explained(url):
        try:
            return detached(ask, *connect(url)).result(seconds)
        except TimeoutError:
            raise DownloadError(f"the store did not answer within {seconds:g} s") from None

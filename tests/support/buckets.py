"""Look into a bucket with s3fs, past dataprep. Use these only with the `minio` fixture."""

from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import fsspec

from tests.support.recipes import contents, lists


def store():
    found = fsspec.filesystem("s3")
    found.invalidate_cache()
    return found


def objects(url):
    """The version and time of each object beside a dataset, by its path from there."""
    folder = url.removeprefix("s3://").rpartition("/")[0]
    found = store().find(folder, detail=True)
    return {
        name.removeprefix(f"{folder}/"): (info["ETag"], info["LastModified"])
        for name, info in found.items()
    }


def stored_rows(url, source="x"):
    """As h5py reads them from a plain download."""
    folder, _, name = url.rpartition("/")
    for path in objects(url):
        Path("plain", path).parent.mkdir(parents=True, exist_ok=True)
        Path("plain", path).write_bytes(store().cat_file(f"{folder}/{path}"))
    try:
        return lists(contents(f"plain/{name}"), source)
    finally:
        for path in Path("plain").rglob("*.hdf5"):
            path.unlink()


@contextmanager
def downloads():
    """The size of each reply with an object's bytes that the S3 client gets meanwhile."""
    from aiobotocore.client import AioBaseClient

    sizes, call = [], AioBaseClient._make_api_call

    async def counted(client, operation, arguments):
        reply = await call(client, operation, arguments)
        if operation == "GetObject":
            sizes.append(reply["ContentLength"])
        return reply

    with patch.object(AioBaseClient, "_make_api_call", counted):
        yield sizes

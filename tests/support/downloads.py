"""What the tests of downloads share."""

import hashlib
import io
import os
import random
import tarfile
import zipfile
from pathlib import Path

import pytest

import dataprep
from dataprep import DataprepError

DATA = random.Random(0).randbytes(1000)
LARGE = random.Random(1).randbytes(17_000_000)
PAGE = b"\n<!DOCTYPE html><html><head><title>Try later</title></head></html>"
no_hash_is_fine = pytest.mark.filterwarnings("ignore:not verified")


def sha256(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def fetched(url, hash=None, **options):
    return dataprep.fetch(url, hash, **{"patience": 4} | options).read_bytes()


def refusal(url, hash=None, **options):
    with pytest.raises(DataprepError) as caught:
        dataprep.fetch(url, hash, **{"patience": 0.5} | options)
    return str(caught.value)


def cache_folder():
    return Path(os.environ["DATAPREP_CACHE"])


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def cache_is_empty():
    return not any(contents(cache_folder()).values())


def tar_of(files, compression=""):
    """`files` maps names to bytes, or to the type and target of a link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as tar:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (info.type, info.linkname), content = content, b""
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def zip_of(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            if isinstance(content, tuple):
                info.external_attr, content = 0o120777 << 16, content[1]
            archive.writestr(info, content, compression)
    return buffer.getvalue()

"""`get_file` and `validate_file` of Keras 2."""

import os
from pathlib import Path

from dataprep.archives.extraction import is_intact, unpack
from dataprep.archives.members import is_archive
from dataprep.download import Remote, Settings, hashes
from dataprep.download.cache import Cache
from dataprep.download.fetching import download_to
from dataprep.download.settings import StrPath
from dataprep.download.urls import file_name
from dataprep.errors import DataprepError
from dataprep.files import clear_drafts, drafting, locked, remove


def get_file(
    fname: StrPath | None = None,
    origin: str | None = None,
    untar: bool = False,
    md5_hash: str | None = None,
    file_hash: str | None = None,
    cache_subdir: StrPath = "datasets",
    hash_algorithm: str = "auto",
    extract: bool = False,
    archive_format: str | list[str] | None = "auto",
    cache_dir: StrPath | None = None,
    force_download: bool = False,
) -> str:
    """Download `origin` to `cache_dir/cache_subdir/fname`, unless it is there already."""
    if origin is None:
        raise DataprepError("get_file needs `origin`, the URL of the file.")
    if file_hash is None and md5_hash is not None:
        file_hash, hash_algorithm = md5_hash, "md5"
    home = os.path.expanduser(cache_dir or os.environ.get("KERAS_HOME") or "~/.keras")
    folder = os.path.join(home, cache_subdir)
    result = os.path.join(folder, fname or file_name(origin))
    if untar:
        result = result.removesuffix(".tar.gz")
    path = Path(f"{result}.tar.gz" if untar else result)
    hash = f"{_algorithm(file_hash, hash_algorithm)}:{file_hash}" if file_hash else None
    remote, settings = Remote(path.name, (origin,), hash), Settings.resolve()

    if force_download or not _is_current(path, remote, settings):
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path):
            if force_download or not _is_current(path, remote, settings):
                download_to(path, remote, settings)
    if (untar or extract) and archive_format is not None:
        _extract(path, Path(folder), settings)
    return result


def validate_file(
    fpath: StrPath, file_hash: str, algorithm: str = "auto", chunk_size: int = 65535
) -> bool:
    """Whether a file has that hash. `chunk_size` changes nothing."""
    algorithm = _algorithm(file_hash, algorithm)
    return hashes.hash_file(Path(fpath), algorithm) == f"{algorithm}:{str(file_hash).lower()}"


def _algorithm(digits: str, algorithm: str) -> str:
    if algorithm != "auto":
        return algorithm
    return "sha256" if len(digits) == 64 else "md5"


def _is_current(path: Path, remote: Remote, settings: Settings) -> bool:
    if not path.is_file() or remote.hash is None:
        return path.is_file()
    return Cache(settings.cache).hash_of(path, hashes.algorithm_of(remote.hash)) == remote.hash


def _extract(archive: Path, folder: Path, settings: Settings) -> None:
    """Unpack into `folder`, beside its other files. Nothing moves in until all is extracted."""
    version = hashes.key(archive.stat().st_size, archive.stat().st_mtime_ns)
    manifest = archive.with_name(f".{archive.name}.{version}.json")
    with open(archive, "rb") as stream:
        if not is_archive(stream) or is_intact(folder, manifest):  # Keras unpacks no lone .gz.
            return
    folder.mkdir(parents=True, exist_ok=True)
    with locked(archive):
        if is_intact(folder, manifest):
            return
        clear_drafts(manifest)
        staging = folder / f".{archive.name}.unpacking"
        remove(staging)
        try:
            with drafting(manifest) as draft:
                unpack(archive, staging, draft, settings.limits)
                for top, _, names in os.walk(staging):
                    place = folder / os.path.relpath(top, staging)
                    place.mkdir(exist_ok=True)
                    for name in names:
                        Path(top, name).replace(place / name)
        finally:
            remove(staging)

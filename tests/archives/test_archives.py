"""Reading and unpacking archives."""

import bz2
import gc
import gzip
import io
import lzma
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from tarfile import LNKTYPE, SYMTYPE

import pytest

import dataprep
from dataprep import DataprepError, DataprepWarning
from dataprep.archives.members import is_archive, members
from dataprep.download import Limits
from tests.support.commands import error_of, run
from tests.support.downloads import (
    DATA,
    cache_folder,
    cache_is_empty,
    contents,
    no_hash_is_fine,
    sha256,
    tar_of,
    zip_of,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

pytestmark = no_hash_is_fine
FILES = {"z/é.txt": DATA, "empty": b"", "a/" + "long" * 40: DATA[::-1] * 30}
TAR = tar_of(FILES)
CODECS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}
ARCHIVES = {
    "tar": TAR,
    "zip": zip_of(FILES),
    "gzip in two members": gzip.compress(TAR[:700]) + gzip.compress(TAR[700:]),
} | {suffix: compress(TAR) for suffix, compress in CODECS.items()}
every_archive = pytest.mark.parametrize("archive", ARCHIVES.values(), ids=ARCHIVES)


def read(archive, **limits):
    found = members(io.BytesIO(archive), "it", Limits(**limits))
    return [(member.name, member.open().read()) for member in found]


def extracted(archive, name="download", **options):
    Path(name).write_bytes(archive)
    return dataprep.fetch(name, extract=True, **options)


@every_archive
def test_archives_are_told_by_content_and_read_in_order(archive):
    assert is_archive(io.BytesIO(archive))
    assert read(archive) == list(FILES.items())
    assert contents(extracted(archive)) == FILES


@pytest.mark.parametrize("suffix", CODECS)
def test_a_single_compressed_file_is_unpacked_without_its_suffix(suffix):
    packed = CODECS[suffix](DATA)
    assert not is_archive(io.BytesIO(packed))
    assert contents(extracted(packed, f"a.csv.{suffix}")) == {"a.csv": DATA}


@pytest.mark.parametrize("data", [DATA, b"", bytes(2000)], ids=len)
def test_any_other_file_has_nothing_to_extract(data):
    with pytest.raises(DataprepError, match="nothing to extract"):
        extracted(data)


def test_offsets_point_into_a_plain_tar_only():
    found = members(io.BytesIO(TAR), "it", Limits())
    assert {one.name: TAR[one.offset : one.offset + one.size] for one in found} == FILES
    assert {one.offset for one in members(io.BytesIO(ARCHIVES["gz"]), "it", Limits())} == {None}


def test_joined_tars_are_read_to_the_end():
    assert dict(read(TAR + tar_of({"./more": b"1"}))) == FILES | {"more": b"1"}


def test_headers_are_not_kept():
    for _ in members(io.BytesIO(tar_of({str(n): b"" for n in range(500)})), "it", Limits()):
        if _.name == "499":
            gc.collect()
            assert sum(issubclass(type(one), tarfile.TarInfo) for one in gc.get_objects()) < 10


@every_archive
def test_a_truncated_archive_is_refused_wherever_it_is_cut(archive):
    size = len(TAR.rstrip(b"\0")) if archive is TAR else len(archive)
    for cut in {*range(512, size + 1 if archive is TAR else size, 512), size // 2, size - 1}:
        with pytest.raises(DataprepError, match="truncated or damaged"):
            list(members(io.BytesIO(archive[:cut]), "it", Limits()))


def test_a_truncated_zip_is_not_mistaken_for_the_zip_within_it():
    outer = zip_of({"inner.zip": zip_of(FILES), "b": DATA}, zipfile.ZIP_STORED)
    with pytest.raises(DataprepError, match="truncated or damaged"):
        read(outer[:-500])


@pytest.mark.parametrize(
    ("archive", "at"),
    [(tar_of({"a": b"1", "b": b"2"}), 1024), (ARCHIVES["gz"], -6), (zip_of({"a": DATA}), 200)],
    ids=["tar header", "gzip checksum", "zip data"],
)
def test_damage_is_noticed_and_leaves_nothing(archive, at):
    damaged = bytearray(archive)
    damaged[at] ^= 1
    with pytest.raises(DataprepError, match="damaged"):
        extracted(damaged)
    assert cache_is_empty()


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("../x.txt", b"x"),
        ("a/../../x.txt", b"x"),
        ("{here}/x.txt", b"x"),
        ("link", (SYMTYPE, "{here}")),
        ("a/link", (SYMTYPE, "../../x.txt")),
        ("hard", (LNKTYPE, "../x.txt")),
    ],
)
def test_a_member_that_leads_outside_is_refused_by_name(tmp_path, pack, name, content):
    name = name.format(here=tmp_path)
    if isinstance(content, tuple):
        content = content[0], content[1].format(here=tmp_path)
    with pytest.raises(DataprepError, match=f"'{name}'.* outside"):
        extracted(pack({"good": DATA, name: content}))
    assert cache_is_empty()
    assert list(contents(tmp_path)) == ["download"]


@pytest.mark.filterwarnings("error:.*left out")
@pytest.mark.parametrize("flags", ["-cf", "-czf", "-cSf"])
def test_links_become_copies_just_as_tar_would_follow_them(flags):
    subprocess.run(
        "mkdir -p top/d && cd top && echo one > d/x && ln d/x hard && ln -s d/x a_soft"
        " && ln -s a_soft chain && ln -s d folder && ln -s ../hard d/inner"
        f" && truncate -s 1M sparse && echo end >> sparse && tar {flags} ../it .",
        shell=True,
        check=True,
    )
    names = ["d/x", "hard", "a_soft", "chain", "folder/x", "d/inner", "folder/inner", "sparse"]
    folder = dataprep.fetch("it", extract=True)
    assert contents(folder) == {name: Path("top", name).read_bytes() for name in names}
    assert not any(path.is_symlink() for path in folder.rglob("*"))


def test_links_that_lead_nowhere_are_named():
    links = {"lost": (SYMTYPE, "absent"), "x": (SYMTYPE, "y"), "y": (SYMTYPE, "x")}
    with pytest.warns(DataprepWarning, match="lost, x, y"):
        assert read(tar_of({"a": b"1"} | links)) == [("a", b"1")]


@pytest.mark.parametrize("archive", [TAR, ARCHIVES["zip"], gzip.compress(bytes(20_000))], ids=len)
def test_an_archive_past_the_size_limit_is_refused_until_a_flag_raises_it(web, archive):
    command = f"fetch {web.put('a', archive)} --hash {sha256(archive)} --extract"
    assert "--max-unpacked" in error_of(f"{command} --max-unpacked 10kB")
    assert not list(cache_folder().glob("unpacked/*/"))
    assert contents(run(f"{command} --max-unpacked 1MB").stdout.strip())


@every_archive
def test_too_many_members_are_refused(archive):
    with pytest.raises(DataprepError, match="--max-members"):
        read(archive, members=2)
    assert len(read(archive, members=3)) == 3


def test_files_behind_a_link_to_a_folder_count_as_members():
    links = {f"link{n}": (SYMTYPE, "folder") for n in range(3)}
    archive = tar_of({f"folder/{n}": b"" for n in range(5)} | links)
    with pytest.raises(DataprepError, match="--max-members"):
        read(archive, members=19)


def test_by_default_a_tiny_archive_of_a_huge_file_is_refused_unread():
    header = tarfile.TarInfo("huge")
    header.size = 5 * 10**9
    with pytest.raises(DataprepError, match=r"limit of 4\.0 GB"):
        read(gzip.compress(header.tobuf()))


def test_an_existing_folder_is_no_proof_of_a_finished_extraction():
    folder = extracted(TAR)
    for damage in (Path.unlink, lambda path: path.write_bytes(DATA[:-1] + b"x")):
        damage(folder / "z/é.txt")
        assert contents(extracted(TAR)) == FILES


def test_an_interrupted_extraction_leaves_no_folder_and_is_redone(monkeypatch):
    def interrupt(path):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("dataprep.archives.extraction._stamp", interrupt)
        extracted(TAR)
    assert cache_is_empty()
    assert contents(extracted(TAR)) == FILES


def test_a_finished_extraction_is_not_redone():
    before = (extracted(TAR) / "empty").stat()
    assert (extracted(TAR) / "empty").stat() == before

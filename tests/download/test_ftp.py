"""FTP, against pyftpdlib."""

import io
import json

import pytest

import dataprep
from dataprep import DataprepWarning
from dataprep.download import Settings, find
from tests.support.downloads import (
    DATA,
    LARGE,
    cache_folder,
    cache_is_empty,
    contents,
    fetched,
    no_hash_is_fine,
    refusal,
    sha256,
)

pytestmark = no_hash_is_fine


def cut_first_transfer(ftp, after, error=False):
    class Cut(io.FileIO):
        def read(self, size):
            if self.tell() >= after and error:
                raise OSError(5, "Input/output error")
            return super().read(after - self.tell())

    class Files(ftp.handler.abstracted_fs):
        kinds = iter([Cut])

        def open(self, name, mode):
            return next(self.kinds, io.FileIO)(name)

    ftp.handler.abstracted_fs, ftp.handler.use_sendfile = Files, False


@pytest.mark.parametrize("data", [b"", b"a\r\nb\n", LARGE], ids=len)
def test_a_file_arrives_whole(ftp, data):
    assert fetched(ftp.put("a/some data.bin", data)) == data


def test_a_symbolic_link_gives_the_whole_file_that_it_leads_to(ftp):
    ftp.put("v2.bin", DATA)
    (ftp.folder / "latest.bin").symlink_to("v2.bin")
    assert fetched(f"{ftp.url}/latest.bin") == DATA


@pytest.mark.parametrize("lacking", [None, "REST", "MDTM", "SIZE"])
def test_a_cut_transfer_is_completed_whatever_the_server_lacks(ftp, lacking):
    ftp.handler.proto_cmds.pop(lacking, None)
    cut_first_transfer(ftp, 600, error=lacking == "SIZE")
    assert fetched(ftp.put("a", DATA)) == DATA
    assert ("REST 600" in ftp.requests) == (lacking in (None, "SIZE"))


def test_a_login_is_used_and_never_shown(ftp):
    url = ftp.put("a", DATA)
    message = refusal(url.replace("://", "://me:hunter2@"))
    assert "530" in message
    assert fetched(url.replace("://", "://me:hunter2%40@")) == DATA
    assert "hunter2" not in str([message, contents(cache_folder())])


@pytest.mark.parametrize("name", ["absent", "folder", "a%0D%0ADELE%20b"])
def test_what_is_no_file_is_refused(ftp, name):
    ftp.put("folder/a", DATA)
    assert ("not valid" if "%" in name else "FTP 550") in refusal(f"{ftp.url}/{name}")
    assert cache_is_empty()


def test_a_glob_gives_urls_that_can_be_fetched(ftp):
    for name in ("a/100%20.csv", "a/b c.CSV", "a/._b.csv"):
        ftp.put(name, name.encode())
    urls = find(f"{ftp.url}/*/*.csv", Settings.resolve())
    assert [fetched(url) for url in urls] == [b"a/100%20.csv", b"a/b c.CSV"]


def test_a_link_that_release_1_may_have_cut_is_fetched_again(ftp):
    url = ftp.put("a", DATA[:6])
    sidecar = dataprep.fetch(url).parent.with_suffix(".json")
    sidecar.write_text(json.dumps({"hash": sha256(DATA[:6]), "url": url}))  # As release 1 has it.
    ftp.put("a", DATA)
    with pytest.warns(DataprepWarning, match="may be incomplete"):
        assert fetched(url, offline=True) == DATA[:6]
    assert fetched(url) == fetched(url) == DATA
    assert ftp.requests.count("RETR /a") == 2

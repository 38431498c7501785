"""Real servers on loopback, as fixtures. `.ci/install-servers` installs those that need it."""

import pytest

from tests.support.requirements import need_module, require
from tests.support.servers import programs
from tests.support.servers.scripted import ScriptedServer, serving_folder


@pytest.fixture
def direct(monkeypatch):
    """Neither the user's proxy nor their logins take part."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("NETRC", "absent")
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:1")


@pytest.fixture
def scripted():
    """An HTTP server that misbehaves as it is told: see `ScriptedServer`."""
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def web(tmp_path_factory):
    """Python's own server, without ranges, of `.folder` at `.url`. It notes `.requests`."""
    with serving_folder(tmp_path_factory.mktemp("web")) as site:
        yield site


@pytest.fixture
def ftp(tmp_path_factory):
    """pyftpdlib, serving `.folder` at `.url`. Change `.handler` to make it misbehave."""
    need_module("pyftpdlib")
    from tests.support.servers.ftp import serving_ftp

    with serving_ftp(tmp_path_factory.mktemp("ftp")) as site:
        yield site


@pytest.fixture
def nginx(tmp_path_factory):
    """nginx, serving `.folder` at `.url`."""
    require(programs.NGINX, "nginx")
    with programs.running_nginx(tmp_path_factory.mktemp("nginx")) as site:
        yield site


@pytest.fixture(scope="session")
def minio_server():
    require(programs.MINIO.exists(), "MinIO")
    need_module("s3fs")
    with programs.running_minio() as environment:
        yield environment


@pytest.fixture
def minio(minio_server, monkeypatch):
    """A new bucket: `.url` is `s3://BUCKET`, and `.put(name, data)` gives the file's URL."""
    for name, value in minio_server.items():
        monkeypatch.setenv(name, value)
    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    return programs.Folder.new("s3://")


@pytest.fixture(scope="session")
def hdfs_server():
    require(programs.HADOOP.exists() and programs.JAVA, "Hadoop")
    need_module("hdfs_native")
    with programs.running_hdfs() as url:
        yield url


@pytest.fixture
def hdfs(hdfs_server):
    """A new folder: `.url` is `hdfs://HOST:PORT/FOLDER`, and `.put(name, data)` gives a URL."""
    return programs.Folder.new(f"{hdfs_server}/")

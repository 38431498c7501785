import pytest


@pytest.fixture(autouse=True)
def bucket(minio):
    """Every test here has MinIO's address and keys, so none can reach another store."""
    return minio


@pytest.fixture
def url(bucket):
    return f"{bucket.url}/sets/d.hdf5"


@pytest.fixture
def new_machine(monkeypatch, tmp_path_factory):
    """Call it to go on with an empty cache."""
    return lambda: monkeypatch.setenv("DATAPREP_CACHE", str(tmp_path_factory.mktemp("cache")))

"""What only Parquet has: tensors, maps, INT96, and headers."""

import datetime
import decimal
import io
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dataprep.errors import DataprepError, DataprepWarning
from tests.formats import tables
from tests.formats.tables import rows
from tests.support.media import wav, write
from tests.support.recipes import build, refusal

IMAGES = np.arange(18, dtype=np.float32).reshape(3, 2, 3)


def saved(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, row_group_size=2, **options)
    return file.getvalue()


def column(*arguments, **options):
    return tables.column(*arguments, format="parquet", **options)


def read(*arguments, **options):
    return rows(column(*arguments, **options))


@pytest.mark.parametrize("images", [IMAGES, IMAGES.transpose(0, 2, 1)], ids=["plain", "permuted"])
def test_tensors_keep_their_shape(images):
    content = saved({"image": pa.FixedShapeTensorArray.from_numpy_ndarray(images), "y": [0, 1, 0]})
    found = column(content, "image")
    assert (found.field.dtype, rows(found)) == (np.float32, images.tolist())
    assert read(content, "y") == [0, 1, 0]


def test_a_missing_tensor_is_a_bad_example():
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(IMAGES).take([None, 1, 2])
    assert read(saved({"x": tensors}), skip=True) == [None, *IMAGES[1:].tolist()]


def test_a_map_gives_its_keys_and_values():
    maps = pa.array([{"a": 1, "b": 2}, {}, {"c": 3}], pa.map_(pa.string(), pa.int8()))
    content = saved({"m": maps})
    assert read(content, "m.key") == [["a", "b"], [], ["c"]]
    assert read(content, "m.value") == [[1, 2], [], [3]]
    with pytest.raises(DataprepError, match=r"adding \.key, \.value to its name"):
        read(content, "m")


def test_a_column_that_is_not_selected_never_matters():
    twins = pa.Table.from_arrays([pa.array([n]) for n in (1, 2, 3)], ["a", "a", "b"])
    assert read(saved(twins), "b") == [3]
    with pytest.raises(DataprepError, match="several columns named 'a'"):
        read(saved(twins), "0")
    content = saved({"s": [{"x": 1, "y": "marker"}]}, compression=None, write_page_checksum=True)
    damaged = content.replace(b"marker", b"murker")
    assert read(damaged, "s.x") == [1]
    with pytest.raises(DataprepError, match="damaged"):
        read(damaged, "s.y")


def test_a_column_that_a_file_lacks_is_missing():
    with pytest.warns(DataprepWarning, match=r"a\.parquet, row 0, column 'y'.*NaN"):
        found = read([saved({"x": [1]}), saved({"x": [2], "y": [5]})], "y")
    np.testing.assert_equal(found, [np.nan, 5])


@pytest.mark.parametrize("in_lists", [False, True])
def test_int96_timestamps_do_not_wrap_around(in_lists):
    texts = [
        "9999-12-31 23:59:59.999999",
        "2024-01-02 03:04:05.000001",
        "1500-06-01 00:00:00.250000",
    ]
    values, expected = [*map(datetime.datetime.fromisoformat, texts)], [f"{t}000" for t in texts]
    if in_lists:
        values, expected = [values, values[:1]], [expected, expected[:1]]
    content = saved({"x": values}, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(content) == expected


@pytest.mark.parametrize(
    "values",
    [
        pa.array([2**31 - 1], pa.date32()),
        pa.array([2**63 - 1], pa.timestamp("us")),
        pa.array([-(2**62)], pa.timestamp("ms", "UTC")),
    ],
)
def test_a_date_past_the_calendar_is_a_bad_example(values):
    with pytest.raises(DataprepError, match="row 0, column 'x': the date or time is out of range"):
        read(saved({"x": values}))
    assert read(saved({"x": values}), skip=True) == [None]


def test_wide_decimals_and_unsigned_integers_stay_exact():
    text = "12345678901234567890123456789012345678901234567890.12345"
    assert read(saved({"x": [decimal.Decimal(text)]})) == [text]
    files = [saved({"x": [1]}), saved({"x": pa.array([2**64 - 1], pa.uint64())})]
    assert read(files) == [1, 2**64 - 1]


def test_durations_in_two_units_are_refused():
    files = [saved({"x": pa.array([1], pa.duration(unit))}) for unit in ("ms", "ns")]
    with pytest.raises(DataprepError, match="count ns, but those of an earlier file count ms"):
        read(files)


def test_bytes_are_decoded_where_text_is_asked_for():
    assert read(saved({"x": ["é".encode(), b"abc"]}), "x", "str") == ["é", "abc"]
    with pytest.raises(DataprepError, match="column 'x' or below: it is not UTF-8"):
        read(saved({"x": [b"\xff"]}), "x", "str")


def test_a_row_group_that_claims_more_rows_than_it_has_is_refused():
    file = io.BytesIO()
    pq.write_table(pa.table({"x": [7] * 50}), file)
    # The footer's last 64-bit field of value 50 is the group's count. Thrift doubles numbers.
    before, _, after = file.getvalue().rpartition(bytes([0x16, 2 * 50]))
    lying = before + bytes([0x16, 2 * 60]) + after
    assert pq.read_metadata(io.BytesIO(lying)).row_group(0).num_rows == 60
    with pytest.raises(DataprepError, match="should have 60 rows, but has 50"):
        read(lying)


def test_a_cell_that_holds_only_a_path_is_refused_with_a_way_to_read_the_file():
    kind = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    cells = pa.array([{"bytes": None, "path": f"{n}.wav"} for n in (1, 0)], kind)
    pq.write_table(pa.table({"audio": cells, "label": [11, 10]}), "t.parquet")
    message = refusal("from: t.parquet\nsources: {x: {select: audio, steps: {decode: audio}}}")
    assert "bytes are not in the table" in message and "`join: audio.path`" in message
    for n in (0, 1):
        write(f"{n}.wav", wav(bytes(8)))
    found = build("sources: {x: '*.wav', y: {from: t.parquet, select: label, join: audio.path}}")
    assert found["all"]["y"].tolist() == [10, 11]


def test_free_space_is_checked_before_the_rows_are_read(monkeypatch):
    pq.write_table(pa.table({"x": np.zeros(100_000)}), "t.parquet")
    usage = shutil.disk_usage(".")._replace(free=500_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    assert "for temporary files: it needs 800.0 kB" in refusal("sources: {x: t.parquet}")

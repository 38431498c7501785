"""Writes a `Description` around sources that are already in the file."""

import json
from typing import Any

import h5py
import numpy as np

from dataprep.store.description import GROUP, Description, attachments_seal, format_version, seal
from dataprep.store.source_writer import shapes_path
from dataprep.table import Field


def annotate(file: h5py.File, description: Description) -> None:
    record, manifest = description.record, description.manifest
    assert record is not None
    for name, field in description.fields.items():
        _annotate_source(file, name, field)
        _put(file, f"checksums/{name}", description.checksums[name])
    for name, part in (("record", record.as_json()), ("manifest", manifest and vars(manifest))):
        if part is not None:
            _put(file, name, np.frombuffer(json.dumps(part).encode(), np.uint8))
    for name, data in sorted(record.attachments.items()):  # As they are read back.
        _put(file, f"attachments/{name}", np.frombuffer(data, np.uint8))
    if record.attachments:
        file.attrs["dataprep_attachments_seal"] = attachments_seal(record.attachments)
    command = "dataprep.save"
    if record.recipe is not None:
        command = f"dataprep to-h5 {record.recipe.get('name', '')}".strip()
    file.attrs["split"] = _split_table(file, description)
    for key, text in {
        "h5py_interface_version": "0.3",
        "fuel_convert_version": "0.2",
        "fuel_convert_command": command,
    }.items():
        file.attrs[key] = text
    file.attrs["dataprep_format"] = format_version(description)
    file.attrs["dataprep_seal"] = seal(description)


def _put(file: h5py.File, path: str, data: Any) -> h5py.Dataset:
    return file.create_dataset(f"{GROUP}/{path}", data=data, track_times=False)


def _annotate_source(file: h5py.File, name: str, field: Field) -> None:
    dataset = file[name]
    for dimension, label in zip(dataset.dims, field.axes or (), strict=False):
        dimension.label = label
    if field.classes is not None:
        dataset.attrs["classes"] = np.array(field.classes, h5py.string_dtype())
    if field.rate is not None:
        dataset.attrs["rate"] = field.rate
    if field.encoding:
        dataset.attrs["encoding"] = json.dumps(field.encoding.as_json())
    if field.learned:
        dataset.attrs["learned"] = json.dumps(field.learned)
    if field.ragged:
        dataset.attrs["shape"] = [-1 if length is None else length for length in field.shape]
        labels = field.axes[1:] if field.axes else [""] * len(field.shape)
        if field.text:  # Given these as scales, Fuel would try to reshape the JSON text.
            dataset.attrs["shape_labels"] = np.array(labels, h5py.string_dtype())
            return
        scales = {
            "shapes": file[shapes_path(name)],
            "shape_labels": _put(file, f"shape_labels/{name}", [*map(np.bytes_, _utf8(labels))]),
        }
        for scale_name, scale in scales.items():
            scale.make_scale(scale_name)
            dataset.dims[0].attach_scale(scale)


def _utf8(names: Any) -> list[bytes]:
    return [name.encode() for name in names]


def _split_table(file: h5py.File, description: Description) -> Any:
    """Built here, since Fuel's own `create_split_array` is wrong on numpy 2."""
    entries = []
    for number, (split, sources) in enumerate(description.splits.items()):
        for source in description.fields:
            rows = sources.get(source, range(0))
            if isinstance(rows, range):
                place = (rows.start, rows.stop, h5py.Reference())
            else:
                place = (-1, -1, _put(file, f"indices/{number}/{source}", rows).ref)
            entries.append((*_utf8([split, source]), *place, source in sources, b"."))
    dtype = [
        ("split", f"S{max(map(len, _utf8(description.splits)))}"),
        ("source", f"S{max(map(len, _utf8(description.fields)))}"),
        ("start", np.int64),
        ("stop", np.int64),
        ("indices", h5py.ref_dtype),
        ("available", np.bool_),
        ("comment", "S1"),
    ]
    return np.array(entries, dtype)

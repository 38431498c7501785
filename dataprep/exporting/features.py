"""A source's type as the datasets library writes it: one way in Parquet, and another in a card."""

from typing import Any

from dataprep.exporting.columns import list_lengths, written_form
from dataprep.exporting.manifest import ExportedSource
from dataprep.table import TEXT

# Its version 4 renamed `Sequence` to `List`. Only the old name is read by both.


def feature_in_parquet(source: ExportedSource) -> dict[str, Any]:
    if source.encoded == "flac":
        return {"sampling_rate": source.rate, "_type": "Audio"}
    if source.encoded:
        return {"_type": "Image"}
    feature: dict[str, Any] = {"dtype": value_type(source), "_type": "Value"}
    if source.written_as == "labels":
        feature = {"names": source.classes, "_type": "ClassLabel"}
    for length in reversed(list_lengths(source)):
        feature = {"feature": feature, "length": length or -1, "_type": "Sequence"}
    return feature


def feature_in_card(source: ExportedSource) -> dict[str, Any]:
    if source.encoded:
        is_sound = source.encoded == "flac"
        return {"dtype": {"audio": {"sampling_rate": source.rate}} if is_sound else "image"}
    feature: dict[str, Any] = {"dtype": value_type(source)}
    if source.written_as == "labels":
        names = {str(label): name for label, name in enumerate(source.classes or ())}
        feature = {"dtype": {"class_label": {"names": names}}}
    for length in reversed(list_lengths(source)):
        feature = {"sequence": feature} | ({"length": length} if length else {})
    return feature


def value_type(source: ExportedSource) -> str:
    dtype, _ = written_form(source)
    return "string" if dtype == TEXT else dtype.name

"""How to read some images or recordings, in files or in a table's cells, so that they are alike."""

import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import median
from typing import IO, Any, NamedTuple

from dataprep.draft.text import Guess, as_yaml, skipping, skipping_unreadable
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.formats.detection import suffix_of
from dataprep.formats.each_file import each_valid
from dataprep.formats.image import ImageHeader, header, headers
from dataprep.formats.image.decoder import read_header
from dataprep.formats.image.picture import ImageRequest, channels_of
from dataprep.formats.sound.audio import decode_audio
from dataprep.formats.whole import contents
from dataprep.progress import progress
from dataprep.table import Bad, Column

AXES = ["batch", "channel", "height", "width"]
CHANNELS_FIRST = {"transpose": [2, 0, 1]}
_SIDES = (32, 64, 128, 224)
_SIDES_WITH_BOXES = (64, 128, 320, 640)
_JPEG = ("jpg", "jpeg", "jpe", "jfif")

Headers = dict[Input, ImageHeader]
"""The header of each image that can be opened."""
_CELLS_TO_TELL = 20
_SPECTROGRAMS = (
    "For spectrograms of one size, add `pad: {size: 16000, truncate: true}` and `log_mel`"
)


def image_headers(files: Sequence[Input]) -> Headers:
    seen = {}
    with progress("looking at images", len(files), "files") as advance:
        for file, image_header in each_valid(files, lambda file: (file, header(file))):
            seen[file] = image_header
            advance(1)
    if not seen:
        raise DataprepError(f"no image can be read, {files[0].name} among them")
    return seen


def image_recipe(seen: Headers, count: int, with_boxes: bool = False) -> dict[str, Any]:
    """A recipe, but for its `from`, that reads `count` images as `features`."""
    recipe: dict[str, Any] = {}
    if options := image_options(seen.values()):
        reason = "the images are of several kinds, and this converts them to one"
        recipe["format"] = Guess({"name": "image", **options}, reason)
    recipe |= skipping_unreadable(count - len(seen))
    has_jpegs = any(suffix_of(file.name) in _JPEG for file in seen)
    steps = image_steps(seen.values(), has_jpegs, with_boxes)
    return recipe | {"sources": {"features": {"steps": steps, "axes": AXES}}}


def image_options(headers: Collection[ImageHeader]) -> dict[str, Any]:
    options: dict[str, Any] = {"mode": "rgb"} if len({each.mode for each in headers}) > 1 else {}
    return options | ({"depth": 8} if len({each.dtype for each in headers}) > 1 else {})


def image_steps(
    headers: Collection[ImageHeader], has_jpegs: bool, with_boxes: bool = False, first: Any = None
) -> Any:
    """One size, with the channels first. `first` is a step to put before those."""
    before = [first] if first else []
    sizes = [(each.height, each.width) for each in set(headers)]
    if len(set(sizes)) == 1:
        return [*before, CHANNELS_FIRST]
    resize: dict[str, Any]
    if with_boxes:
        side = _side(_SIDES_WITH_BOXES, median(map(max, sizes)))
        resize = {"longer": side}
        geometry: list[Any] = [{"resize": resize}, {"pad": [side, side]}]
        reason = "the images differ in size, so they are scaled to fit this square, and padded"
    else:
        side = _side(_SIDES, median(map(min, sizes)))
        resize, geometry = {"size": [side, side]}, [{"resize": [side, side]}]
        reason = "the images differ in size, so they are stretched to this height and width"
    faster = f"resize: {as_yaml(resize | {'fast': True})}"
    advice = f"`{faster}` is faster on JPEGs, and changes the pixels a little" if has_jpegs else ""
    return Guess([*before, *geometry, CHANNELS_FIRST], reason, advice)


def _side(sides: Sequence[int], typical: float) -> int:
    return max(side for side in sides if side <= max(typical, sides[0]))


class SoundKind(NamedTuple):
    rate: int
    channels: int
    samples: str
    """How they are stored, such as PCM_16."""


def sound_kind(stream: IO[bytes]) -> SoundKind:
    import soundfile

    try:
        info = soundfile.info(stream)
    except soundfile.LibsndfileError:
        # Some WAV files, such as those of 64-bit integers, are read all the same.
        stream.seek(0)
        rate, samples = decode_audio(stream.read())
        return SoundKind(rate, samples.shape[1], "other")
    return SoundKind(info.samplerate, info.channels, info.subtype)


def conversions(kinds: Sequence[SoundKind]) -> list[Any]:
    """The steps that make them alike. The commonest rate wins, and of several the lowest."""
    rates = Counter(sorted(kind.rate for kind in kinds))
    steps: list[Any] = ["mono"] if len({kind.channels for kind in kinds}) > 1 else []
    return steps + ([{"resample": rates.most_common(1)[0][0]}] if len(rates) > 1 else [])


def decoding(columns: Sequence[Column]) -> tuple[dict[str, Any], int] | None:
    """The keys of the source that decodes a column, given for each split, and how many of its
    cells cannot be read. None if they are neither images nor sound."""
    if not all(c.field.dtype == "uint8" and len(c.field.shape) == 1 for c in columns):
        return None
    headers: list[ImageHeader] = []
    kinds: list[SoundKind] = []
    has_jpegs = False
    for at, data in enumerate(_cells(columns)):
        if at == _CELLS_TO_TELL and not (headers or kinds):
            break
        has_jpegs |= data.startswith(b"\xff\xd8")
        if not kinds:
            with suppress(DataprepError):
                headers.append(read_header(io.BytesIO(data), ImageRequest("auto", None)))
        if not headers:
            with suppress(DataprepError):
                kinds.append(sound_kind(io.BytesIO(data)))
    unreadable = sum(column.rows for column in columns) - len(headers) - len(kinds)
    if headers:
        options = image_options(headers)
        decode = {"decode": {"format": "image", **options} if options else "image"}
        return {"steps": image_steps(headers, has_jpegs, first=decode), "axes": AXES}, unreadable
    steps = Guess([{"decode": "audio"}, *conversions(kinds)], "each cell is a recording")
    return ({"steps": steps}, unreadable) if kinds else None


def headers_in(columns: Sequence[Column]) -> Iterator[ImageHeader]:
    """The headers that can be read, of the images in some columns of bytes."""
    for data in _cells(columns):
        with suppress(DataprepError):
            yield read_header(io.BytesIO(data), ImageRequest("auto", None))


def _cells(columns: Sequence[Column]) -> Iterator[bytes]:
    for block in (block for column in columns for block in column.blocks()):
        yield from (cell.tobytes() for cell in block if not isinstance(cell, Bad) and len(cell))


def sound_recipe(detected: str, files: Sequence[Input]) -> dict[str, Any]:
    """A recipe, but for its `from`, that reads these files as `features`."""
    kinds, problems = [], list[str]()
    with progress("looking at recordings", len(files), "files") as advance:
        for kind in each_valid(files, kind_of_sound, problems):
            kinds.append(kind)
            advance(1)
    format = "wav" if detected == "wav" and len(set(kinds)) <= 1 else "audio"
    features: dict[str, Any] = {}
    if steps := conversions(kinds):
        features["steps"] = Guess(steps, "the recordings differ, and this makes them alike")
    return {
        "format": Guess(format, "each file is one example", _SPECTROGRAMS),
        **skipping(problems),
        "sources": {"features": features},
    }


def kind_of_sound(file: Input) -> SoundKind:
    with io.BytesIO(contents(file)) if file.compressed else file.open_raw() as stream:
        return sound_kind(stream)


@dataclass(frozen=True)
class Images:
    """What it takes to store some images as they are."""

    options: dict[str, Any]
    """For the `image` format, or the `decode` step."""
    keys: dict[str, Any]
    """For the source."""
    unreadable: int


def images_of(headers: Iterable[ImageHeader], count: int, is_sample: bool = False) -> Images:
    counts = Counter(headers)
    if not (seen := set(counts)):
        raise DataprepError("none of its images can be read")
    options = image_options(seen)
    keys: dict[str, Any] = {"axes": ["batch", "height", "width", "channel"]}
    if len({(header.height, header.width) for header in seen}) > 1 or is_sample:
        channels = 3 if "mode" in options else channels_of(next(iter(seen)).mode)
        reason = "each image keeps its own size. For one size, put a `resize` step in its place"
        keys["shape"] = Guess([None, None, channels], reason)
    return Images(options, keys, count - counts.total())


def media_source(kind: str, files: Sequence[Input]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keys of a source of images or recordings, and those that its recipe then needs."""
    if kind != "image":
        return {"format": kind}, {}
    images = images_of(headers(files), len(files))
    format = {"name": kind, **images.options} if images.options else kind
    return {"format": format, **images.keys}, skipping_unreadable(images.unreadable)

"""Decoding of the files that lie in a table's cells."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, PositiveInt, model_validator

from dataprep.errors import DataprepError, NeverSkippedError
from dataprep.formats.decoded import Decoded
from dataprep.formats.mask_signs import refuse_palette_masks
from dataprep.formats.pixel_values import NoData, WhiteAtZero
from dataprep.formats.riff import Length
from dataprep.formats.sound.audio import decode_audio
from dataprep.formats.sound.column import SoundColumn, SoundDecoder
from dataprep.steps.step import Step
from dataprep.table import Bad, Column, Field, Reject

if TYPE_CHECKING:
    from dataprep.formats.image import ImageDecoder
    from dataprep.formats.image.picture import ImageRequest
    from dataprep.formats.image.resizing import Resizing

T = TypeVar("T")

_SAMPLES = 16


class Decode(Step):
    """Decode the file in each example's bytes, as the format of that name would."""

    shorthand = "format"
    slow = makes_array = True
    libraries = ("pillow", "soundfile")
    format: Literal["image", "audio"]
    mode: Literal["auto", "grey", "rgb", "rgba", "indices", "mask"] = "auto"
    depth: Annotated[Literal[8, 16], BeforeValidator(lambda text: int(str(text)))] | None = None
    nodata: NoData | None = None
    white_at_zero: WhiteAtZero | None = None
    threshold: PositiveInt | Literal["keep"] | None = None
    """These five are the options of the `image` format."""
    length: Length | None = None
    """As for the `audio` format."""
    found: dict[str, Any] | None = None
    """What the dataset's files turned out to be. A build fills it in, for `preprocessor`."""

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        image_options = self.mode, self.depth, self.nodata, self.white_at_zero, self.threshold
        if self.format != "image" and image_options != ("auto", None, None, None, None):
            raise ValueError(
                "`mode`, `depth`, `nodata`, `white_at_zero` and `threshold` are for images"
            )
        if self.format != "audio" and self.length:
            raise ValueError("`length` is for sound")
        return self

    def for_mask(self, ignore: int | None, coloured: bool) -> Self:
        if self.format != "image" or self.mode != "auto":
            return self
        return self.model_copy(update={"mode": "rgb" if coloured else "mask"})

    def suited_to(self, columns: Sequence[Column]) -> Self:
        for column in columns:
            _require_bytes(column.field)
        if self.found is not None:
            return self
        examine = self._examine_images if self.format == "image" else self._examine_sound
        return self.model_copy(update={"found": examine(columns)})

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        found = self.suited_to([column]).found
        assert found is not None
        if self.format == "image":
            return DecodedImages(column, self._image_decoder(found), reject, found["row_bytes"])
        decoder = SoundDecoder(
            partial(decode_audio, length=self.length), Field.from_json(found["field"])
        )
        return SoundColumn(column, decoder, reject, found["growth"] * column.row_bytes)

    def _examine_sound(self, columns: Sequence[Column]) -> dict[str, Any]:
        decode = partial(decode_audio, length=self.length)
        size, first = next(_each_valid(columns, lambda data: (len(data), decode(data))))
        return {"field": first.field.as_json(), "growth": first.samples.nbytes // size}

    def _examine_images(self, columns: Sequence[Column]) -> dict[str, Any]:
        from dataprep.formats.image.decoder import ImageDecoder, read_header

        request = self._request()
        headers = _each_valid(columns, lambda data: read_header(io.BytesIO(data), request))
        sample = list(islice(headers, _SAMPLES))
        decoder = ImageDecoder.fitting(request, sample[0], chain(sample, headers))
        if self.mode == "auto" and decoder.mode != "L":
            contents = islice(_each_valid(columns, bytes), _SAMPLES)
            refuse_palette_masks(("an image", content) for content in contents)
        size = max(((seen.height, seen.width) for seen in sample), key=math.prod)
        row_bytes = decoder.field.replace(shape=(*size, decoder.field.shape[2])).nbytes
        found = {"mode": decoder.mode, "dtype": decoder.dtype.name, "row_bytes": row_bytes}
        return found | {"one_bit": decoder.one_bit} if self.mode == "mask" else found

    def _request(self) -> "ImageRequest":
        from dataprep.formats.image.picture import ImageRequest

        options = self.mode, self.depth, self.nodata, self.white_at_zero
        return ImageRequest.of(*options, threshold=self.threshold)

    def _image_decoder(self, found: dict[str, Any]) -> "ImageDecoder":
        from dataprep.formats.image.decoder import ImageDecoder

        dtype = np.dtype(found["dtype"])
        return ImageDecoder(self._request(), found["mode"], dtype, one_bit=found.get("one_bit"))


class DecodedImages(Decoded):
    python_bound = True  # Pillow parses headers in Python.
    _decoder: "ImageDecoder"

    @property
    def decoder(self) -> "ImageDecoder":
        return self._decoder

    def resized(self, resize: "Resizing", field: Field) -> Column:
        """Only if the decoder `can_resize`."""
        decoder, row_bytes = self._decoder.resized(resize, field, self.row_bytes)
        return DecodedImages(self.encoded, decoder, self._reject, row_bytes, field)

    def frames(self) -> Column:
        """For each image: its EXIF orientation and its upright shape, from its header alone."""
        from dataprep.formats.image.decoder import FrameReader

        return Decoded(self.encoded, FrameReader(self._decoder), self._reject, 0)


def _require_bytes(field: Field) -> None:
    if field.dtype != np.uint8 or len(field.shape) != 1:
        raise DataprepError(
            f"it needs the bytes of a file in each example, but the examples are {field}. "
            "To read files by their paths, name them in `from`."
        )


def _each_valid(columns: Sequence[Column], look: Callable[[bytes], T]) -> Iterator[T]:
    """What `look` sees in each example that is not bad. It is an error if all of them are."""
    problem, any_valid = None, False
    for column in columns:
        for row, example in enumerate(chain.from_iterable(column.blocks())):
            if isinstance(example, Bad):
                problem = problem or example.reason
                continue
            try:
                yield look(example.tobytes())
                any_valid = True
            except NeverSkippedError as error:
                raise DataprepError(f"{column.origin(row)}: {error}") from error
            except DataprepError as error:
                problem = problem or f"{column.origin(row)}: {error}"
    if not any_valid:
        raise DataprepError(problem or "there are no examples")

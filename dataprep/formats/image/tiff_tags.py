"""What a TIFF's tags say about its pixels. Pillow parses the tags of any TIFF, plain or not."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, Self

import numpy as np
from PIL import TiffImagePlugin
from PIL.ExifTags import Base as Tag

from dataprep.errors import DataprepError
from dataprep.formats.image.picture import Request, missing_pixels

Tags = TiffImagePlugin.ImageFileDirectory_v2

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, YCBCR, LAB = 0, 1, 2, 3, 5, 6, 8
"""Values of the tag PhotometricInterpretation."""

_UNSPECIFIED, _PREMULTIPLIED_ALPHA, _ALPHA = 0, 1, 2
_KINDS = {2: "i", 3: "f", 5: "c", 6: "c"}
_LAYOUT_TAGS = {*range(256, 260), 262, 266, 273, 274, *range(277, 280), 284, 317, 320, 338, 339}
_LAYOUT_TAGS |= {*range(322, 326), 347, 530}
"""The numbers of the tags that say how to decode the pixels."""
_UNCOMPRESSED = 1
_IMAGE_DEPTH = 32997
"""The tag of a page that holds a volume."""
_PILLOW_COMPRESSIONS = (1, 2, 3, 4, 5, 6, 7, 8, 32771, 32773, 32809, 32946, 34925, 50000)
"""None, three for faxes, LZW, two JPEGs, deflate, three run-length codes, deflate, LZMA, zstd."""


def directories(stream: IO[bytes]) -> Iterator[Tags]:
    """The tags of each page. A damaged file's pages may run in a circle."""
    stream.seek(0)
    start = stream.read(16)
    # Pillow knows a BigTIFF by its little-endian signature only, so the byte order goes apart.
    header = b"II+\0" + start[4:] if _is_big(start) else start[:8]
    position = Tags(header, prefix=start[:2]).next
    while True:
        tags = Tags(header, prefix=start[:2])
        stream.seek(position)
        tags.load(stream)
        yield tags
        if not tags.next or tags.next == position:
            return
        position = tags.next


def require_layout_tags(stream: IO[bytes], tags: Tags) -> None:
    """Pillow stops at a tag that lies past the end of the file, and keeps those before it.

    That does no harm if only metadata is lost.
    """
    if tags.next != tags.offset:  # It got as far as the position of the next page.
        return
    stream.seek(0)
    order = ">" if tags.prefix == b"MM" else "<"
    count_type, entry_type = ("Q", "H18x") if _is_big(stream.read(4)) else ("H", "H10x")
    count, entry = struct.Struct(order + count_type), struct.Struct(order + entry_type)
    stream.seek(tags.next)
    for _ in range(count.unpack(stream.read(count.size))[0]):
        (tag,) = entry.unpack(stream.read(entry.size))
        if tag in _LAYOUT_TAGS and tag not in tags:
            raise DataprepError(f"the image is truncated or damaged: its {Tag(tag).name} is lost")


def _is_big(start: bytes) -> bool:
    return b"+" in start[2:4]


def is_preview(tags: Tags) -> bool:
    """Whether the page is a smaller copy of another, as the overviews of a GeoTIFF are."""
    return bool(tags.get(Tag.NewSubfileType, 0) & 1)


def _numbers(tags: Tags, tag: int, *default: int) -> tuple[int, ...]:
    found = tags.get(tag, default)
    return tuple(found) if isinstance(found, tuple | bytes) else (found,)


@dataclass(frozen=True)
class Layout:
    height: int
    width: int
    samples: int
    bits: int
    kind: str
    """NumPy's letter for the kind of number."""
    photometric: int
    extras: tuple[int, ...]
    """The meaning of each sample that follows the colours."""
    planar: bool
    """Whether each band is stored whole, rather than each pixel."""
    compression: int
    big_endian: bool
    orientation: int
    tags: Tags

    @classmethod
    def of(cls, tags: Tags) -> Self:
        if not (tags.get(Tag.ImageLength) and tags.get(Tag.ImageWidth)):
            raise DataprepError("the image is truncated or damaged: no tags give its size")
        orientation = tags.get(Tag.Orientation)
        return cls(
            height=tags[Tag.ImageLength],
            width=tags[Tag.ImageWidth],
            samples=tags.get(Tag.SamplesPerPixel, 1),
            bits=max(_numbers(tags, Tag.BitsPerSample, 1)),
            kind=_KINDS.get(max(_numbers(tags, Tag.SampleFormat, 1)), "u"),
            photometric=tags.get(Tag.PhotometricInterpretation, WHITE_IS_ZERO),
            extras=_numbers(tags, Tag.ExtraSamples),
            planar=tags.get(Tag.PlanarConfiguration) == 2,
            compression=tags.get(Tag.Compression, _UNCOMPRESSED),
            big_endian=tags.prefix == b"MM",
            orientation=orientation if isinstance(orientation, int) else 1,
            tags=tags,
        )

    def __str__(self) -> str:
        bands = "1 band" if self.samples == 1 else f"{self.samples} bands"
        compression = TiffImagePlugin.COMPRESSION_INFO.get(self.compression, self.compression)
        order = ", big-endian" if self.big_endian else ""
        return f"{bands} of {self.bits} bits{order}, compression: {compression}"

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.kind == "c" or self.bits > 64:
            raise DataprepError(f"a TIFF of complex or wider numbers ({self}) cannot be stored")
        size = next(size for size in (1, 2, 4, 8) if self.bits <= 8 * size)
        return np.dtype(f"{self.kind}{size}")

    @property
    def alpha(self) -> bool:
        """Whether the first sample after the colours is alpha. Some writers omit the tag."""
        if self.extras:
            return self.extras[0] != _UNSPECIFIED
        return self.photometric == RGB and self.samples == 4

    @property
    def premultiplied(self) -> bool:
        return self.extras[:1] == (_PREMULTIPLIED_ALPHA,)

    def suits_pillow(self, pillow_bands: int, request: Request) -> bool:
        """Whether Pillow, which has opened the file, would also decode it rightly."""
        compressed = self.compression != _UNCOMPRESSED
        if self.compression not in _PILLOW_COMPRESSIONS or self.tags.get(_IMAGE_DEPTH, 1) > 1:
            return False
        # It drops the bands that it has no name for. So does a `mode`, if they follow colours.
        beside_colours = self.photometric in (RGB, PALETTE, CMYK)
        if pillow_bands < self.samples and (request.mode == "auto" or not beside_colours):
            return False
        # It narrows deep colour to 8 bits.
        if self.samples > 1 and self.bits > 8 and request.depth != 8:
            return False
        # It swaps bytes that libtiff has already swapped.
        if self.big_endian and compressed and self.bits > 8 and self.kind != "u":
            return False
        # It gets planes right for plain colour only.
        if self.planar and self.samples > 1:
            if self.premultiplied:
                return compressed and self.photometric == RGB and request.mode != "auto"
            if self.photometric == YCBCR:
                return compressed
            plain = self.photometric in (RGB, CMYK) and self.extras in ((), (_ALPHA,))
            untagged_alpha = self.alpha and not self.extras
            return plain and (self.bits == 8 or compressed) and not (compressed and untagged_alpha)
        if self.planar and not compressed:
            whole_bytes = self.bits == 8 or (self.bits == 32 and not self.big_endian)
            return self.photometric != WHITE_IS_ZERO and (whole_bytes or self.bits == 1)
        # It cannot undo the subsampling of uncompressed YCbCr.
        subsampled = self.tags.get(Tag.YCbCrSubSampling, (1, 1)) != (1, 1)
        return compressed or self.photometric != YCBCR or not subsampled

    def require_all_pixels(self, file_size: int) -> None:
        """Both libraries fill in zeros for the strips or tiles that a file does not list."""
        tags = self.tags
        if Tag.TileOffsets in tags or Tag.TileWidth in tags:
            down, across = tags[Tag.TileLength], tags[Tag.TileWidth]
        else:
            down, across = tags.get(Tag.RowsPerStrip) or self.height, self.width
        offsets = _numbers(tags, Tag.TileOffsets) or _numbers(tags, Tag.StripOffsets)
        sizes = _numbers(tags, Tag.TileByteCounts) or _numbers(tags, Tag.StripByteCounts)
        pieces = -(-self.height // down) * -(-self.width // across)
        short = len(offsets) < pieces * (self.samples if self.planar else 1)
        # A sparse file leaves out blank pieces on purpose, and gives them no size.
        if self.compression == _UNCOMPRESSED and sizes and all(sizes):
            least = self.height * self.width * min(_numbers(tags, Tag.BitsPerSample, 1)) // 8
            least *= 1 if self.photometric == YCBCR else self.samples
            short = short or min(sum(sizes), file_size) < least
        if short or max(offsets) >= file_size:
            raise missing_pixels(self.height, self.width)

"""Files in the binary formats, written without our code, and a way to read them with it."""

import io
import os
import struct
import tarfile
import wave
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

from dataprep.formats import Input, Want, detect, lookup, read_table
from dataprep.table import Workspace, fail


def inputs(*paths):
    return [Input(str(path), str(path), os.path.getsize(path)) for path in paths]


def columns(files, wants, format=None, reject=fail, **options):
    folder = Path("work")
    folder.mkdir(exist_ok=True)
    reader = lookup(format or detect(files, wants))(**options)
    return read_table(reader, files, wants, Workspace(folder, reject))


def examples(column):
    return [example for block in column.blocks() for example in block]


def read(*paths, select=None, **settings):
    """Every example of one source."""
    return examples(columns(inputs(*paths), {"source": Want(select)}, **settings)["source"])


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def write(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def saved(save):
    """The bytes that `save` writes to a stream."""
    stream = io.BytesIO()
    save(stream)
    return stream.getvalue()


def npy(array):
    return saved(lambda stream: np.save(stream, array))


def idx(array):
    code = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}
    header = struct.pack(
        f">HBB{array.ndim}I", 0, code[array.dtype.str[1:]], array.ndim, *array.shape
    )
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def hdf5(arrays, **settings):
    def save(stream):
        with h5py.File(stream, "w", **settings) as file:
            file.update(arrays)

    return saved(save)


def mat(variables, **settings):
    from scipy.io import savemat

    return saved(lambda stream: savemat(stream, variables, **settings))


def mat_string(name):
    """A variable of MATLAB's class `string`, which SciPy cannot write, to append to a file."""

    def element(kind, data):
        return struct.pack("<2I", kind, len(data)) + data + bytes(-len(data) % 8)

    words = b"".join(element(1, word) for word in (name.encode(), b"MCOS", b"string"))
    reference = mat({"r": np.ones((6, 1), "u4")})[128:]
    return element(14, element(6, struct.pack("<2I", 17, 0)) + words + reference)


def image(pixels, format="PNG", mode=None, **settings):
    picture = Image.fromarray(pixels)
    return saved(
        lambda stream: picture.convert(mode or picture.mode).save(stream, format, **settings)
    )


def png_chunk(name, body=b""):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def tiff(pixels, **settings):
    """Pixels of (height, width, band), as tifffile writes them."""
    import tifffile

    if pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    elif settings.setdefault("planarconfig", "contig") == "separate":
        pixels = np.moveaxis(pixels, 2, 0)
    settings.setdefault("photometric", "minisblack")
    return saved(lambda stream: tifffile.imwrite(stream, pixels, **settings))


def png16(pixels):
    """A 16-bit RGB or RGBA PNG, which Pillow cannot write."""

    height, width, channels = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {3: 2, 4: 6}[channels], 0, 0, 0)
    lines = b"".join(b"\0" + line.astype(">u2").tobytes() for line in pixels)
    parts = [(b"IHDR", header), (b"IDAT", zlib.compress(lines)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*part) for part in parts)


def wav(frames, channels=1, width=2, rate=8000):
    def save(stream):
        with wave.open(stream, "wb") as file:
            file.setparams((channels, width, rate, 0, "NONE", ""))
            file.writeframes(frames)

    return saved(save)


def sound(samples, rate=8000, format="FLAC", **settings):
    import soundfile

    return saved(lambda stream: soundfile.write(stream, samples, rate, format=format, **settings))


def python2_pickle(entries):
    """A dict of uint8 matrices, and lists of numbers or names, as Python 2 and NumPy 1 wrote it."""

    def value(item):
        if isinstance(item, int):
            return b"J" + struct.pack("<i", item)
        if isinstance(item, str | bytes):
            data = item.encode() if isinstance(item, str) else item
            return b"T" + struct.pack("<i", len(data)) + data
        if isinstance(item, list):
            return b"](" + b"".join(map(value, item)) + b"e"
        return (
            b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01"
            + b"".join(map(value, item.shape))
            + b"\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN"
            + b"J\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89"
            + value(item.tobytes())
            + b"tb"
        )

    return b"\x80\x02}(" + b"".join(value(k) + value(v) for k, v in entries.items()) + b"u."


def tar(members, mode="w:gz"):
    """An archive of `members` in the order given. None makes a folder."""

    def save(stream):
        with tarfile.open(fileobj=stream, mode=mode) as archive:
            for name, data in members.items():
                entry = tarfile.TarInfo(name)
                entry.type = tarfile.DIRTYPE if data is None else tarfile.REGTYPE
                entry.size = len(data or b"")
                archive.addfile(entry, io.BytesIO(data or b""))

    return saved(save)


def zipped(members):
    def save(stream):
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)

    return saved(save)

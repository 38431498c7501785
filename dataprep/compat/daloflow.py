"""daloflow's `DataGenerator`: a zlib stream of pixels for each image, on local disk or HDFS."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from dataprep.batching import Schedule
from dataprep.download import is_url, read_bytes, redact
from dataprep.errors import DataprepError, about, choices
from dataprep.table import Array, cast

_MODES = ("", "nocache", "hdfs2local", "hdfs2local-full", "hdfs2local-partial")
_CLASSES = 10


class DataGenerator:
    def __init__(
        self,
        height: int = 28,
        width: int = 28,
        channels: int = 1,
        batch_size: int = 32,
        cache_mode: str = "",
        images_uri: str = "/",
        shuffle: bool = True,
    ) -> None:
        self.height, self.width, self.channels = height, width, channels
        self.batch_size, self.shuffle = batch_size, shuffle
        self.cache_mode, self.images_uri = cache_mode, str(images_uri)
        self._remote = is_url(self.images_uri)
        self.images_path = urlsplit(self.images_uri).path if self._remote else self.images_uri
        if cache_mode not in _MODES:
            raise DataprepError(
                f"unknown cache_mode '{cache_mode}'. {choices(cache_mode, _MODES[1:])}"
            )
        if cache_mode == "nocache" and not self._remote:
            raise DataprepError(
                f"cache_mode 'nocache' needs an images_uri such as hdfs://HOST:PORT/images/, "
                f"not {images_uri}"
            )

    def generate(
        self, labels: Mapping[str, Any], list_IDs: Sequence[str], yield_labels: bool = True
    ) -> Iterator[tuple[Array, Array]]:
        """Full float32 batches `(X, y)`, without end. The original ignores `yield_labels` too."""
        schedule = Schedule(len(list_IDs), self.batch_size, drop_last=True)
        if not schedule.chunks:
            raise DataprepError(f"{len(list_IDs)} images do not fill a batch of {self.batch_size}")
        if unlabelled := [name for name in list_IDs if name not in labels]:
            raise DataprepError(f"the image '{unlabelled[0]}' has no label")
        while True:
            order = np.arange(len(list_IDs))
            if self.shuffle:
                np.random.shuffle(order)  # As in the original, `np.random.seed` decides the order.
            for rows in order[: schedule.share].reshape(schedule.chunks, -1):
                names = [list_IDs[row] for row in rows]
                images = np.array([self._pixels(name) for name in names], np.float32)
                with about("the labels"):
                    targets = cast(np.array([labels[name] for name in names]), images.dtype)
                yield images, targets.reshape(len(names))

    def sparsify1(self, y: Any) -> Array:
        """One-hot rows over ten classes."""
        labels = np.reshape(y, (len(y), 1))
        hot: Array = labels == np.arange(_CLASSES)
        if len(strays := labels[~hot.any(axis=1)]):
            raise DataprepError(f"sparsify1 takes the labels 0 to 9, not {strays.item(0)}")
        return hot.astype(int)

    def _pixels(self, name: str) -> Array:
        file = name.partition("/")[2] + ".tar.gz"
        if self._remote and self.cache_mode == "hdfs2local-partial":
            with suppress(DataprepError):
                return self._read(self.images_path + file, remote=False)
        elif self.cache_mode.startswith("hdfs2local"):
            return self._read(self.images_path + file, remote=False)
        return self._read(self.images_uri + file, self._remote)

    def _read(self, place: str, remote: bool) -> Array:
        from dataprep.formats.zlib import inflate

        with about(f"the image {redact(place)}"):
            try:
                data = read_bytes(place) if remote else Path(place).read_bytes()
            except OSError as error:
                raise DataprepError(f"it cannot be read ({error.strerror})") from error
            return inflate(data, (self.height, self.width, self.channels))

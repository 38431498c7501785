"""A column of parts of recordings, which decodes no more of each file than it has to."""

import copy
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from dataprep.errors import DataprepError, NeverSkippedError
from dataprep.formats.each_file import EachFile
from dataprep.formats.input import Input
from dataprep.formats.sound.recording import Conversion, Recording, Resampling
from dataprep.formats.sound.seeking import Seekable, seekable
from dataprep.formats.whole import FILE_LIMIT, contents
from dataprep.table import Array, Bad, Column, Reject, Rows, stack
from dataprep.table.column import MadeFrom

if TYPE_CHECKING:
    from dataprep.formats.sound.column import SoundDecoder

_ROUNDING_SECONDS = 0.01
"""A table's times are rounded, so its last one may lie this far past the end."""
_RECORDINGS_KEPT = 2

Whole = tuple[Recording, bool]
"""A decoded file, and whether it is Ogg."""


@dataclass(frozen=True)
class Cutting:
    """What the step `cut` asks of a column."""

    times: Column
    """A start and an end for each row, in seconds."""
    longest: float
    reject: Reject


def span_of(start: float, end: float, rate: int, frames: int) -> tuple[int, int]:
    """The first sample of a cut, and the one after its last."""
    cut = f"the cut from {start:.10g} to {end:.10g} seconds"
    if start != start or end != end:
        raise DataprepError(f"the cut's {'start' if start != start else 'end'} is missing")
    if end < start:
        raise DataprepError(f"{cut} ends before it starts")
    if start < 0 or start * rate >= frames or _is_past(end, rate, frames):
        raise DataprepError(f"{cut} lies outside the recording, which lasts {frames / rate:.10g}")
    first, last = round(start * rate), min(round(end * rate), frames)
    if first >= last:
        raise DataprepError(f"{cut} holds no samples")
    return first, last


def _is_past(end: float, rate: int, frames: int) -> bool:
    return end > frames / rate + _ROUNDING_SECONDS


class Cuts(Column):
    def __init__(self, encoded: Column, decoder: "SoundDecoder", cutting: Cutting) -> None:
        field = decoder.field
        samples = cutting.longest * (field.rate or 0) * (field.shape[1] or 1)
        row_bytes = int(min(samples * 4, FILE_LIMIT))
        held = 0 if isinstance(encoded, EachFile) else encoded.row_bytes
        super().__init__(field, encoded.rows, row_bytes + held)
        self._encoded, self._decoder = encoded, decoder
        self._times, self._reject = cutting.times, cutting.reject
        resampled = any(isinstance(each, Resampling) for each in decoder.conversions)
        self._conversions_before_cut = len(decoder.conversions) * resampled
        """How many conversions run before the cut. Only resampling needs the whole recording."""
        self._recent = _RecentFiles()

    def absorbing(self, operation: object) -> Column | None:
        if not isinstance(operation, Conversion):
            return None
        converted = copy.copy(self)
        converted._decoder = self._decoder.converting(operation, self.field)
        converted.field = converted._decoder.field
        return converted

    def pick(self, rows: Rows) -> Column:
        picked = copy.copy(self)
        picked._encoded, picked._times = self._encoded.pick(rows), self._times.pick(rows)
        picked.rows = len(rows)
        return picked

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(self._times, rows), (self._encoded, rows)]

    def origin(self, row: int) -> str:
        return ", ".join(dict.fromkeys([self._times.origin(row), self._encoded.origin(row)]))

    def take(self, rows: Rows) -> Array:
        examples: list[Any] = list(self._times.take(rows))
        valid = [at for at, times in enumerate(examples) if not isinstance(times, Bad)]
        valid.sort(key=lambda at: examples[at][0])
        for at, cut in self._cutters(rows, valid):
            try:
                examples[at] = cut if isinstance(cut, Bad) else cut(*examples[at].tolist())
            except NeverSkippedError as error:
                raise DataprepError(f"{self.origin(int(rows[at]))}: {error}") from error
            except DataprepError as error:
                examples[at] = self._reject(f"{self.origin(int(rows[at]))}: {error}")
        return stack(examples, self.field)

    def _cutters(
        self, rows: Rows, places: list[int]
    ) -> Iterator[tuple[int, Callable[[float, float], Array] | Bad]]:
        """For each of these places in `rows`, a function from two times to its samples."""
        if not isinstance(self._encoded, EachFile):
            cells = self._encoded.take(rows)
            for at in places:
                if isinstance(cell := cells[at], Bad):
                    yield at, cell
                else:
                    yield at, partial(self._from_bytes, cell)
            return
        by_file = defaultdict[Input, deque[int]](deque)
        for at in places:
            by_file[self._encoded.files[rows[at]]].append(at)
        for file, of_file in by_file.items():
            decoded = self._recent.get(file)
            while of_file:
                with seekable(file, self._decoder.floats) as sound:
                    while of_file and not (sound and sound.failed):
                        yield of_file.popleft(), partial(self._from_file, decoded, sound)

    def _from_file(
        self, file: "_DecodedOnce", sound: Seekable | None, start: float, end: float
    ) -> Array:
        if sound is not None and not self._conversions_before_cut:
            may_go_on = _is_past(end, sound.rate, sound.frames) and sound.nbytes <= FILE_LIMIT
            if not may_go_on:
                part = sound.read(*span_of(start, end, sound.rate, sound.frames))
                return self._decoder.finished(part, ogg=False)
        return self._from_whole(file.whole(self._whole), start, end)

    def _from_bytes(self, cell: Array, start: float, end: float) -> Array:
        return self._from_whole(self._whole(cell.tobytes()), start, end)

    def _whole(self, data: bytes) -> Whole:
        recording = self._decoder.converted(
            self._decoder.parse(data), slice(self._conversions_before_cut)
        )
        return recording, data.startswith(b"OggS")

    def _from_whole(self, whole: Whole, start: float, end: float) -> Array:
        (rate, samples), ogg = whole
        # A copy: a view would keep all of the recording in memory.
        part = samples[slice(*span_of(start, end, rate, len(samples)))].copy()
        return self._decoder.finished(Recording(rate, part), ogg, self._conversions_before_cut)


class _DecodedOnce:
    """A file that may have to be decoded whole. Threads that want it wait for the first."""

    def __init__(self, file: Input) -> None:
        self._file, self._lock = file, threading.Lock()
        self._result: Whole | DataprepError | None = None

    def whole(self, decode: Callable[[bytes], Whole]) -> Whole:
        with self._lock:
            if self._result is None:
                try:
                    self._result = decode(contents(self._file))
                except DataprepError as error:
                    self._result = error
        if isinstance(self._result, DataprepError):
            raise self._result
        return self._result


class _RecentFiles:
    """Keeps the last decoded files, since the next block is likely to cut the same ones."""

    def __init__(self) -> None:
        self.get = lru_cache(_RECORDINGS_KEPT)(_DecodedOnce)

    def __reduce__(self) -> tuple[Any, ...]:
        return _RecentFiles, ()

"""segments_soundfile.py FOLDER"""

import csv
import sys
from itertools import groupby
from pathlib import Path

import h5py
import numpy as np
import soundfile

folder = Path(sys.argv[1])
rows = list(csv.DictReader((folder / "segments.csv").read_text().splitlines()))

with h5py.File("out.hdf5", "w") as file:
    stored = file.create_dataset("sound", (len(rows),), h5py.vlen_dtype(np.float32))
    for name, of_file in groupby(enumerate(rows), lambda pair: pair[1]["file"]):
        with soundfile.SoundFile(folder / name) as sound:
            for number, row in of_file:
                start, end = (round(float(row[key]) * sound.samplerate) for key in ("start", "end"))
                sound.seek(start)
                stored[number] = sound.read(end - start, "float32")

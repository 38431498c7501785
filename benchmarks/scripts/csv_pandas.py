"""csv_pandas.py CSV ENGINE"""

import sys

import h5py
import numpy as np
import pandas as pd

table = pd.read_csv(sys.argv[1], engine=sys.argv[2], dtype=np.float32)
with h5py.File("out.hdf5", "w") as file:
    file["targets"] = table.pop("label").to_numpy(np.uint8)
    file["features"] = table.to_numpy()

"""spacing_scipy.py FILE"""

import sys

import h5py
import nibabel
import numpy as np
from scipy.ndimage import zoom

image = nibabel.load(sys.argv[1])
scan = zoom(np.asanyarray(image.dataobj), image.header.get_zooms(), order=1)

with h5py.File("out.hdf5", "w") as file:
    file["scan"] = scan[np.newaxis]

"""Scans and grids, written by the field's own libraries."""

import numpy as np

from tests.support.media import saved

AXIAL = [1, 0, 0, 0, 1, 0]


def nifti(values, affine=None, scaling=None, kind="Nifti1Image"):
    import nibabel

    image = getattr(nibabel, kind)(values, np.eye(4) if affine is None else affine)
    if scaling:
        image.header.set_slope_inter(*scaling)
    return image.to_bytes()


def dicom(frames, **attributes):
    """`frames` is (frame, row, column)."""
    from pydicom import Dataset, uid

    dataset = Dataset()
    dataset.SOPClassUID, dataset.SeriesInstanceUID = uid.CTImageStorage, "1.2.3"
    pixels = frames[0] if len(frames) == 1 else frames
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8 * frames.itemsize)
    dataset.update(attributes)
    return saved(lambda stream: dataset.save_as(stream, enforce_file_format=True))


def tiff(values, **settings):
    import tifffile

    settings.setdefault("photometric", "minisblack")
    return saved(lambda stream: tifffile.imwrite(stream, values, **settings))


def netcdf(**arrays):
    import xarray

    variables = {name: (("time", "y", "x_axis"), values) for name, values in arrays.items()}
    return bytes(xarray.Dataset(variables).to_netcdf(engine="scipy"))

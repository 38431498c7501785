"""Arrays with named axes, as netCDF and Zarr hold them. `format.py` has what the two share."""

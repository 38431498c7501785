"""A dataset as Parquet files, a dataset card and Croissant. docs/building.md describes them.

The package is not called `export`, since it would then hide the function `dataprep.export`.
"""

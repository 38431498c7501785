"""Volumes, an example a file or a series of files. `format.py` has what their formats share."""

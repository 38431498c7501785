"""Formats that say which objects each image shows. docs/images.md describes them.

Each parses its files into `Annotations` (model.py). `placing.py` checks those against the images,
and `columns.py` gives the boxes, labels or mask that a source selects.
"""

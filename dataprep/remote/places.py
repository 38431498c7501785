"""How a dataset is named."""

import os

SCHEMES = ("s3", "s3a")

Place = str | os.PathLike[str]
"""A dataset's path, or its URL."""

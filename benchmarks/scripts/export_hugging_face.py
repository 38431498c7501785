"""export_hugging_face.py FOLDER: a saved dataset as one Parquet file."""

import sys

import datasets

datasets.load_from_disk(sys.argv[1]).to_parquet("out.parquet")

"""csv_hugging_face.py CSV: its cache, an Arrow file, is the output."""

import sys

import datasets

with open(sys.argv[1]) as file:
    names = file.readline().strip().split(",")
types = {name: datasets.Value("uint8" if name == "label" else "float32") for name in names}
datasets.Dataset.from_csv(sys.argv[1], features=datasets.Features(types), cache_dir="cache")

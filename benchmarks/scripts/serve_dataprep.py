"""serve_dataprep.py CSV FILE [SOURCE]: with SOURCE, each call also numbers a class of it."""

import sys

import pandas as pd
from common import time_serving

import dataprep

prepare = dataprep.preprocessor(sys.argv[2])
table = pd.read_csv(sys.argv[1], nrows=2000).drop(columns="label")
for source in sys.argv[3:]:
    table[source] = "product-7"
records = table.astype(object).where(table.notna(), None).to_dict("records")
rows = [{name: [cell] for name, cell in record.items()} for record in records]
time_serving(lambda row: prepare(row)["features"], iter(rows))

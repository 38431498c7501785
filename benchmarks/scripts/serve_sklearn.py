"""serve_sklearn.py CSV: the data frames of one row are made before the clock starts."""

import sys

import pandas as pd
from common import time_serving
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

table = pd.read_csv(sys.argv[1]).drop(columns="label")
numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
categories = make_pipeline(
    SimpleImputer(strategy="constant", fill_value="absent"), OneHotEncoder(sparse_output=False)
)
steps = make_column_transformer((numbers, slice(0, 12)), (categories, slice(12, None))).fit(table)
time_serving(steps.transform, iter([table[n : n + 1] for n in range(min(len(table), 2000))]))

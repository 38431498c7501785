"""What people write in a cell in place of a plain number."""

import re

SQL_NULL = "\\N"
"""Hive's, MySQL's and PostgreSQL's. Unlike the others, it is never an ordinary word."""
PLACEHOLDERS = ("NA", SQL_NULL, "NULL", "null", "N/A", "#N/A", "<NA>", "?")
AMOUNT = re.compile(r"-?([$€£¥₹]) ?-?[\d.,]+|-?[\d.,]+ ?([$€£¥₹%])")
"""A number with a unit, which is one of its two groups."""

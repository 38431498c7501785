"""What other programs write in a text table for a missing value."""

SQL_NULL = "\\N"
"""Hive's, MySQL's and PostgreSQL's. Unlike the others, it is never an ordinary word."""
PLACEHOLDERS = ("NA", SQL_NULL, "NULL", "null", "N/A", "#N/A", "<NA>", "?")

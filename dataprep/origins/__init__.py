"""Which rows of which input files each stored example was made from.

The dataset holds numbers only, since file names can be private, and the cache holds the names.
docs/file-format.md specifies both.
"""

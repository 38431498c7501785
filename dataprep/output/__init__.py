"""Where a dataset goes: claim the path, check its freshness, and write it with its record."""

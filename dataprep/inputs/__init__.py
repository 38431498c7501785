"""From paths or Python values to tables: locate, unpack, read, pair and join."""

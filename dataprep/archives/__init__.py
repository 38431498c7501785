"""Tar and zip archives: their members, read with safe names and within limits."""

"""Lets a command finish once it has begun to commit, so that its exit status tells the truth."""

from threading import Event

committing = Event()
"""`append` sets it. The command line then passes over one Ctrl-C or SIGTERM."""

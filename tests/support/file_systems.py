"""Make this machine's file system behave like others."""

import errno
import os


def refuse_locks(monkeypatch, code=errno.ENOLCK):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", flock)

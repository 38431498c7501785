"""Worker processes, each on a pipe of its own.

The standard pool hangs for good if a worker dies while it sends a large result. It also refuses
lambdas and closures, and runs the user's script again in every worker.
"""

import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any

import cloudpickle

from dataprep.errors import DataprepError
from dataprep.parallel.tally import keep_tallies, with_tallies
from dataprep.parallel.threads import Threads, start_thread

# Ctrl-C is the parent's to handle.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path = sys.argv[2:]; "
    "from dataprep.parallel.processes import serve; serve(int(sys.argv[1]))"
)


class Processes(Threads):
    """Each thread hands its calls to one process. If one process dies, all calls fail at once."""

    def __init__(self, count: int) -> None:
        self._workers = [_Worker() for _ in range(count)]
        super().__init__(count)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._kill()
        super().shutdown(wait)

    def _kill(self) -> None:
        for worker in self._workers:
            worker.process.kill()
        for worker in self._workers:
            worker.process.wait()

    def _work(self, number: int) -> None:
        with self._workers[number].pipe:
            super()._work(number)

    def _run(self, number: int, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        try:
            reply = self._workers[number].call(function, args, kwargs)
        except (EOFError, OSError) as error:
            self._kill()
            raise BrokenExecutor("a worker process died") from error
        failed, value = pickle.loads(reply)
        if failed:
            raise value
        return keep_tallies(value)


class _Worker:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            # Unbuffered, since a worker ends by being killed.
            command = [sys.executable, "-Puc", _START, str(theirs.fileno()), *map(str, sys.path)]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]
            )
        self._function: object = None

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> bytes:
        # A function may carry a lot of data, so it is sent only when it is another one.
        fresh = None if function is self._function else _pickled(function)
        self.pipe.send_bytes(_pickled((fresh, _pickled((args, kwargs)))))
        self._function = function
        return self.pipe.recv_bytes()


def _pickled(value: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise DataprepError(
            f"{value!r:.80} cannot be sent between processes ({error}). Use threads instead."
        ) from error


def serve(descriptor: int) -> None:
    """The life of a worker process."""
    pipe = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    requests: SimpleQueue[bytes] = SimpleQueue()
    start_thread(_listen, pipe, requests)
    function, source = None, b""
    while True:
        fresh, arguments = pickle.loads(requests.get())
        if fresh:
            function, source = None, fresh
        try:
            if function is None:
                function = pickle.loads(source)
            args, kwargs = pickle.loads(arguments)
            reply = _pickled((False, with_tallies(function, *args, **kwargs)))
        except BaseException as error:
            reply = _pickled((True, _portable(error)))
        with suppress(OSError):
            pipe.send_bytes(reply)


def _listen(pipe: Connection, requests: SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent ends, however that happens."""
    with suppress(EOFError, OSError):
        while True:
            requests.put(pipe.recv_bytes())
    os._exit(1)


def _portable(error: BaseException) -> BaseException:
    """The error, or a stand-in if pickle cannot rebuild it, with the worker's traceback."""
    trace = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(_pickled(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(f"It was raised in a worker process:\n{trace}")
    return error

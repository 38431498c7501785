"""Makes Ctrl-C and SIGTERM, which schedulers and `timeout` send, stop a command every time.

A signal becomes a `KeyboardInterrupt` in whatever Python code happens to be running. If that is a
finaliser or a weak reference's callback, and h5py has one for each of its objects, Python drops the
exception and carries on. So a timer raises it again until it gets through.
"""

import atexit
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from dataprep.commit import committing

_RETRY_SECONDS = 0.01


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    committing.clear()
    with ExitStack() as undo:

        def handle(number: int, handler: Any) -> None:
            undo.callback(signal.signal, number, signal.signal(number, handler))

        def interrupt(*_: object) -> None:
            if committing.is_set():
                committing.clear()  # A second signal stops a commit that hangs.
                return
            handle(signal.SIGALRM, _interrupt_again)
            undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS, _RETRY_SECONDS)
            raise KeyboardInterrupt

        def report_dropped(dropped: Any) -> None:
            if not isinstance(dropped.exc_value, KeyboardInterrupt):
                usual_report(dropped)

        usual_report, sys.unraisablehook = sys.unraisablehook, report_dropped
        undo.callback(setattr, sys, "unraisablehook", usual_report)
        handle(signal.SIGTERM, interrupt)
        # A shell's background job ignores SIGINT, and must go on doing so.
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            handle(signal.SIGINT, interrupt)
        yield
    if committing.is_set():  # A SIGTERM while Python exits must not report a failure.
        atexit.register(signal.signal, signal.SIGTERM, signal.SIG_IGN)


def _interrupt_again(*_: object) -> None:
    """Raise, unless the program is cleaning up after an earlier interrupt."""
    error = sys.exception()
    while error is not None:
        # A generator that is closed on the way out sees only GeneratorExit.
        if isinstance(error, KeyboardInterrupt | GeneratorExit):
            return
        error = error.__context__
    raise KeyboardInterrupt

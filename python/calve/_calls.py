"""What surrounds a call into the library: its log, Ctrl-C, and the end of the interpreter."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from calve import _calve
from calve.errors import InvalidError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_log = logging.getLogger("calve")
_running: set[object] = set()
_exiting = threading.Event()


def _flush_log() -> None:
    for is_warning, text in _calve.take_messages():
        _log.log(logging.WARNING if is_warning else logging.INFO, "%s", text)


def poll() -> None:
    """The library calls this now and then during a long call. What it raises stops the call."""
    _flush_log()
    if _exiting.is_set() and threading.current_thread() is not threading.main_thread():
        raise SystemExit


def call(function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    token = object()
    try:
        _running.add(token)
        poll()
        return function(*args, **kwargs)
    except InvalidError as error:
        # Ctrl-C inside a generator of batches reaches the library as the text of the stream's error.
        text = str(error)
        if text.startswith("cannot read the data") and text.rstrip().endswith("KeyboardInterrupt"):
            raise KeyboardInterrupt from None
        raise
    finally:
        _running.discard(token)
        _flush_log()


@atexit.register
def _end_calls() -> None:
    """A daemon thread that is still inside the library when the interpreter ends would crash the process."""
    _exiting.set()
    deadline = time.monotonic() + 25
    while _running and time.monotonic() < deadline:
        time.sleep(0.01)


os.register_at_fork(after_in_child=_running.clear)

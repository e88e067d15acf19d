"""What a command says on standard error, and how it ends."""

import io
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143  # as shells report these signals
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: object) -> str:
    """Text in which a user's cell can neither break the line nor steer a terminal."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], str(text))


def tell(message: object) -> None:
    """One line on standard error."""
    line = "gapwood: " + printable(re.sub(r"\s*\n\s*", " ", str(message).strip()))
    if "tqdm" in sys.modules:
        sys.modules["tqdm"].tqdm.write(line, file=sys.stderr)  # above a progress bar
    else:
        print(line, file=sys.stderr)


def run_plainly(command: Callable[[], None]) -> int:
    """Runs a command with one-line warnings and errors, and returns its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), _tidy_termination():
            warnings.showwarning = lambda message, *_: tell(f"warning: {message}")
            command()
            sys.stdout.flush()
    except SystemExit as end:
        if isinstance(end.code, str):
            tell(f"error: {end.code}")
            return 1
        return end.code or 0
    except KeyboardInterrupt:
        tell("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        return _PIPE_CLOSED
    except Exception as error:
        if os.environ.get("GAPWOOD_TRACEBACK"):
            raise
        tell(f"error: {_cause(error)}")
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        return 1
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "The machine ran out of memory."
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    return (
        f"{type(error).__name__}: {error} (This is a fault in gapwood. "
        "Set GAPWOOD_TRACEBACK=1 to see where it arose.)"
    )


def _drop_output() -> None:
    # Python flushes standard output once more as it exits, and would report the failure again.
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _tidy_termination() -> Iterator[None]:
    """Lets `kill` unwind the command as Ctrl-C does, so that it leaves no temporary files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def leave(*_: Any) -> None:
        raise SystemExit(_TERMINATED)

    before = signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)

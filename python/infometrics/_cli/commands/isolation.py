"""Runs work in a process of its own, so that the command outlives a crash in the user's native code."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Generator
from multiprocessing.connection import Connection
from typing import Any

from ..errors import InputError

Work = Callable[..., Generator[str, None, int]]
_SECONDS_TO_EXIT = 5


class Died(Exception):
    """The process ended before its work did. The text says how, after "the process"."""


def run_apart(work: Work, *arguments: object) -> int:
    """Print each line that `work` yields, and give what it returns."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    # A fork would inherit the locks of other threads, and a handler that removes this process's files.
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(sender, work, arguments))
    process.start()
    sender.close()
    try:
        while isinstance(message := receiver.recv(), str):
            print(message, flush=True)
        process.join(_SECONDS_TO_EXIT)
    except EOFError:
        process.join()
        raise Died(_ending(process.exitcode or 0)) from None
    finally:
        receiver.close()
        process.kill()
        process.join()
    if isinstance(message, BaseException):
        raise message
    return int(message)


def _ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')} ({signal.strsignal(-status)})"


def _serve(sender: Connection, work: Work, arguments: tuple[Any, ...]) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    lines = work(*arguments)
    try:
        while True:
            sender.send(next(lines))
    except StopIteration as end:
        sender.send(end.value)
    except (InputError, OSError, MemoryError, KeyboardInterrupt) as error:
        sender.send(error)
    except Exception:
        sender.send(RuntimeError(traceback.format_exc()))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

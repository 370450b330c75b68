"""The ``skseed`` command. Its modules import the library inside commands, to start fast."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence

import click

from skseed.cli import _commands, _evaluate, _expand  # noqa: F401  (they add commands to app)
from skseed.cli._app import app
from skseed.cli._output import Notes, note

__all__ = ["app", "main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A failure is one line on standard error."""
    if arguments is None:
        _take_over_process()
    logger, notes = logging.getLogger("skseed"), Notes()
    logger.setLevel(logging.INFO)
    logger.addHandler(notes)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            return app.main(arguments, "skseed", standalone_mode=False) or 0
    except click.Abort:
        note("Interrupted.")
        return 130
    except Exception as error:
        if os.environ.get("SKSEED_TRACEBACK"):
            raise
        note(f"Error: {_describe(error)}")
        return getattr(error, "exit_code", 1)
    finally:
        logger.removeHandler(notes)


def _take_over_process() -> None:
    # Sweeping the objects of pandas, scikit-learn and Numba frees nothing and takes a tenth of a
    # second each time: during imports, between two keys, and on exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _describe(error: Exception) -> str:
    match error:
        case click.UsageError(ctx=click.Context() as context):
            return f"{error.format_message()} See '{context.command_path} --help'."
        case click.ClickException():
            return error.format_message()
        case OSError(filename=str(name), strerror=str(reason)):
            return f"{name}: {reason}."
        case OSError() | ValueError() | ImportError():
            return str(error)
        case MemoryError():
            return "Out of memory. Use fewer rows, or a larger machine."
    return f"{error!r}. This is a bug in skseed; set SKSEED_TRACEBACK=1 to see where."

"""The command line: arguments in, one library call, files out.

Commands import the library inside their bodies, so that `--help` stays quick.
"""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from cyclopts import App, Parameter

from variorum.cli.interrupts import INTERRUPTED, handle_interrupts
from variorum.errors import InputError

COMMANDS = (
    "stemma",
    "reasons",
    "demo",
    "inspect",
    "align",
    "convert",
    "score",
    "compare",
    "simulate",
    "sweep",
)


def _shown_default(value: object) -> str | None:
    return str(value) if value or type(value) in (int, float) else None


def build_app() -> App:
    app = App(
        name="variorum",
        help="Who copied whom, and why a passage was changed.",
        version=lambda: version("variorum"),
        default_parameter=Parameter(show_default=_shown_default),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, name in enumerate(COMMANDS):
        app.command(getattr(import_module(f"variorum.cli.{name}"), name), sort_key=place)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        handle_interrupts()
        # Imports and tracing make many lasting objects, which the collector would keep going through.
        gc.set_threshold(100_000)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"variorum: {error}", file=sys.stderr)
        return 1
    except (MemoryError, RuntimeError) as error:
        # JAX's error for it is a RuntimeError, and naming its class here would load JAX.
        if isinstance(error, RuntimeError) and "RESOURCE_EXHAUSTED" not in str(error):
            raise
        print(
            "variorum: Out of memory. Take a part of the input, or use a machine with more.", file=sys.stderr
        )
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0

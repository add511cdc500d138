"""Ending promptly and cleanly on Ctrl-C."""

import os
import signal
import sys
import threading

from variorum.runtime.atomic import discard_drafts

INTERRUPTED = 130

_GRACE_SECONDS = 2


def handle_interrupts() -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)


def _interrupt(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # A second Ctrl-C would break into the cleaning up.
    print("variorum: interrupted", file=sys.stderr, flush=True)
    # Unwinding waits for any thread inside compiled code, which nothing can interrupt.
    timer = threading.Timer(_GRACE_SECONDS, _leave)
    timer.daemon = True
    timer.start()
    raise KeyboardInterrupt


def _leave() -> None:
    discard_drafts()
    os._exit(INTERRUPTED)

"""Starts the command line."""

import gc
import os
import signal

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""Importing and compiling make millions that all stay in use, and by default they are searched every 700."""


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Until the imports are done there is nothing to tidy up, and an exception would print a traceback.
    usual = signal.signal(signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))
    from mdp_engine.cli import app

    signal.signal(signal.SIGINT, usual)
    try:
        app.main()
    except KeyboardInterrupt:
        raise SystemExit(_INTERRUPTED) from None


if __name__ == "__main__":
    main()

"""Starts the command line."""

import os
import signal

_INTERRUPTED = 130


def main() -> None:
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

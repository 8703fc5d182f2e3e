"""The `ras` command: flags in, tables and exit codes out."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from ras_cli.cli.terminal import say
from ras_cli.spec.errors import RasError


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    sys.exit(exit_code(sys.argv[1:]))


def exit_code(arguments: Sequence[str]) -> int:
    """Run a command line. This is the one place where errors become messages and exit codes."""
    try:
        from ras_cli.cli.app import app

        app(arguments, prog_name="ras")
    except SystemExit as done:
        return int(done.code or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except RasError as error:
        say(*(f"error: {line}" for line in str(error).splitlines()))
        return error.exit_code
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error.strerror or str(error)
        say(f"error: {error.filename}: {cause}." if error.filename else f"error: {cause}.")
    except MemoryError:
        say("error: the machine ran out of memory.")
    return RasError.exit_code

"""The `ras` command: flags in, tables and exit codes out."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from ras_cli.cli.terminal import say
from ras_cli.spec.errors import RasError


class _WithoutPandas:
    """Where it can, pyarrow imports pandas just to ask whether an array is a Series. That takes longer than scoring."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("this command runs without pandas", name=name)


def main() -> NoReturn:
    """Run the command line of this process."""
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if sys.argv[1:2] in (["ingest"], ["schedule"], ["predict"], ["show"]):
        sys.meta_path.insert(0, _WithoutPandas())
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's products are slim, and its idle threads spin
    gc.set_threshold(100_000)  # importing torch makes objects by the hundred thousand, and none of them is garbage
    code = exit_code(sys.argv[1:])
    gc.freeze()  # nor is it worth searching them on the way out
    sys.exit(code)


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

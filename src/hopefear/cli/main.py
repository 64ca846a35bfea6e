"""The `hopefear` command: choose a subcommand, and turn what goes wrong into one message."""

import argparse
import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from hopefear import __version__
from hopefear.cli import (
    align,
    compare,
    demo,
    export,
    force,
    importing,
    lm,
    rerank,
    score,
    train,
    translate,
    tune,
    weights,
)
from hopefear.cli.options import add_encoding, scripts_in
from hopefear.cli.streams import reopen_standard_streams
from hopefear.errors import InputError, InputWarning

_COMMANDS = {
    "tune": tune,
    "rerank": rerank,
    "score": score,
    "compare": compare,
    "export": export,
    "train": train,
    "translate": translate,
    "import": importing,
    "force": force,
    "weights": weights,
    "align": align,
    "lm": lm,
    "demo": demo,
}
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_SECONDS_TO_TIDY_UP = 1.2


def run() -> NoReturn:
    """Run as a process. Short jobs are mostly imports, so it sheds what it can of their cost."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(500_000)
    reopen_standard_streams()
    _leave_soon_after_interrupt()
    status = main(sys.argv[1:])
    sys.stderr.flush()
    # This skips tearing Numba down, and does not wait for threads after Ctrl-C.
    os._exit(status)


def _leave_soon_after_interrupt() -> None:
    """Python notices Ctrl-C only once a kernel returns. Results are never left half written."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())

    def watch() -> None:
        while reader.recv(1)[0] != signal.SIGINT:
            pass
        time.sleep(_SECONDS_TO_TIDY_UP)
        os._exit(_INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def main(arguments: Sequence[str]) -> int:
    try:
        try:
            _run_command(arguments)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except (InputError, OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 1
    return 0


def _run_command(arguments: Sequence[str]) -> None:
    options = vars(_parser().parse_args(arguments or ["--help"]))
    command = _COMMANDS[options.pop("command")]
    if list(arguments).count("-") > 1:
        raise InputError("standard input can be read only once; put one input in a file")
    from hopefear.files.clashes import as_command

    with _messages_on_stderr(), as_command(scripts_in(arguments)):
        command.run(**options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "hopefear", description="Learn the weights of linear translation and rescoring models."
    )
    parser.add_argument("--version", action="version", version=f"hopefear {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        # An option that is not given is not passed on, so defaults live in the API alone.
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        if module not in (demo, weights):
            add_encoding(command)
    return parser


@contextmanager
def _messages_on_stderr() -> Iterator[None]:
    logger = logging.getLogger("hopefear")
    handler = logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = lambda message, *_, **__: logger.warning("warning: %s", message)
            yield
    finally:
        logger.removeHandler(handler)

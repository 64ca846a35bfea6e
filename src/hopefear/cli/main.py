"""The `hopefear` command: choose a subcommand, and turn what goes wrong into one message."""

import argparse
import gc
import io
import logging
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from hopefear import __version__
from hopefear.cli.commands import COMMANDS
from hopefear.cli.parser import add_options, scripts_in
from hopefear.errors import InputError, InputWarning, spelling

_INTERRUPTED, _PIPE_CLOSED = 130, 141
_SECONDS_TO_TIDY_UP = 1.2


def run() -> NoReturn:
    """Run as a process. Short jobs are mostly imports, so it sheds what it can of their cost."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(500_000)
    # A thread that returns from a kernel waits this long for one that is in Python.
    sys.setswitchinterval(0.0002)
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
    options = vars(parser_for(arguments[:1]).parse_args(arguments or ["--help"]))
    command = COMMANDS[options.pop("command")]
    if list(arguments).count("-") > 1:
        raise InputError("standard input can be read only once; put one input in a file")
    from hopefear.files.clashes import as_command

    with _messages_on_stderr(), spelling(str), as_command(scripts_in(arguments)):
        command.run(**options)


def parser_for(names: Collection[str]) -> argparse.ArgumentParser:
    """Every command is listed, but only these get their options."""
    about = "Learn the weights of linear translation and rescoring models."
    parser = argparse.ArgumentParser("hopefear", description=about)
    parser.add_argument("--version", action="version", version=f"hopefear {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        # An option that is not given is not passed on, so that a model's or a learner's holds.
        subparser = commands.add_parser(
            name,
            help=command.run.__doc__,
            description=command.run.__doc__,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        add_options(subparser, command.options() if name in names else [])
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


class _Output(io.FileIO):
    """It fails once, by name, and then discards what is left."""

    has_failed = False

    def write(self, data: Any) -> int:
        if self.has_failed:
            return len(data)
        try:
            return super().write(data)
        except OSError as error:
            self.has_failed = True
            if isinstance(error, BrokenPipeError):
                raise
            raise InputError(f"cannot write standard output: {error.strerror}") from None


def reopen_standard_streams() -> None:
    # The next file to be opened would take a closed stream's number. These stand-ins face the wrong
    # way, so that input and output still fail; messages are dropped.
    modes = os.O_WRONLY, os.O_RDONLY, os.O_WRONLY
    for stream, mode in zip((sys.stdin, sys.stdout, sys.stderr), modes):
        if stream is None:
            os.set_inheritable(os.open(os.devnull, mode), True)
    sys.stdin = sys.stdin or open(0, closefd=False)  # noqa: SIM115
    sys.stderr = sys.stderr or open(2, "w", buffering=1, closefd=False)  # noqa: SIM115
    if not os.isatty(1):
        # Unbuffered, as under PYTHONUNBUFFERED, Python drops the rest of a short write.
        output = io.BufferedWriter(_Output(1, "w", closefd=False))
        sys.stdout = io.TextIOWrapper(output, line_buffering=True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")

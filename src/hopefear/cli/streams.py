"""Standard streams that lose no output in silence, however the process was started."""

import io
import os
import sys
from typing import Any

from hopefear.errors import InputError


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

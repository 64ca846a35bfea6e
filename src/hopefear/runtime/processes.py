"""Other Python processes, for work that holds the GIL.

Unlike those of `multiprocessing`, they neither fork our threads nor run the user's script again.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

Runner = Callable[[Callable[[Any], Any], Any], Any]


class Interpreter:
    """Runs one task at a time, and ends with this process."""

    def __init__(self, environment: Mapping[str, str] = {}) -> None:
        path = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **path, **environment},
            start_new_session=True,  # Ctrl-C is for this process to report
        )

    def run(self, task: Callable[[Any], Any], shard: Any) -> Any:
        try:
            pickle.dump((task, shard), self._process.stdin)
            self._process.stdin.flush()
            result, error = pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            raise ChildProcessError("a helper process died; --threads 1 starts none") from None
        if error:
            raise error
        return result

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass


@contextmanager
def interpreters(environment: Mapping[str, str] = {}) -> Iterator[Runner]:
    """Yield a function that runs a task elsewhere. Each thread that calls it gets a process."""
    started: list[Interpreter] = []
    idle: SimpleQueue[Interpreter] = SimpleQueue()

    def run(task: Callable[[Any], Any], shard: Any) -> Any:
        try:
            interpreter = idle.get_nowait()
        except Empty:
            started.append(interpreter := Interpreter(environment))
        result = interpreter.run(task, shard)
        idle.put(interpreter)
        return result

    try:
        yield run
    finally:
        for interpreter in started:
            interpreter.close()


def serve() -> None:
    requests: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    Thread(target=listen, daemon=True).start()
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while True:
        task, shard = requests.get()
        reply: tuple[Any, Exception | None]
        try:
            reply = task(shard), None
        except Exception as error:
            reply = None, error
        pickle.dump(reply, replies)
        replies.flush()

"""Keeps the GPU work in a child process, so that a crash or a hang costs only one workload."""

import contextlib
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar, cast

Result = TypeVar("Result")


class WorkerError(Exception):
    """The child raised an exception, died or ran out of time."""


def serve(connection: Connection, parents_end: Connection) -> None:
    parents_end.close()  # Or the parent's death would go unnoticed.
    os.setpgid(0, 0)  # So that whatever this starts can be ended with it.
    with contextlib.suppress(EOFError):
        while True:
            function, arguments = connection.recv()
            try:
                connection.send(function(*arguments))
            except Exception as error:
                traceback.print_exc()
                connection.send(WorkerError(f"{type(error).__name__}: {error}"))


class Worker:
    """One child serves call after call, since starting CUDA and the compilers takes seconds.

    After a failure it is replaced, since a CUDA error is permanent. It is forked, so the parent
    must never start CUDA itself.
    """

    def __init__(self) -> None:
        self._child: tuple[BaseProcess, Connection] | None = None

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def start(self) -> None:
        """Optional: the first call does it otherwise."""
        self._connection()

    def call(self, timeout: float, function: Callable[..., Result], *arguments: Any) -> Result:
        connection = self._connection()
        try:
            connection.send((function, arguments))
            answered = connection.poll(timeout)
            answer = connection.recv() if answered else WorkerError(f"stopped after {timeout:g} s")
        except (EOFError, OSError):
            answer = WorkerError("the measuring process died")
        if isinstance(answer, WorkerError):
            self.close()
            raise answer
        return cast(Result, answer)

    def kill(self) -> None:
        """Does not wait, so that several children can give back the GPU at once."""
        if self._child:
            process, _ = self._child
            with contextlib.suppress(ProcessLookupError):
                os.killpg(cast(int, process.pid), signal.SIGKILL)
            process.kill()  # It may not have its own group yet.

    def close(self) -> None:
        self.kill()
        if self._child:
            process, connection = self._child
            self._child = None
            connection.close()
            process.join()

    def _connection(self) -> Connection:
        if not self._child:
            ours, theirs = multiprocessing.Pipe()
            process = multiprocessing.get_context("fork").Process(target=serve, args=(theirs, ours))
            process.start()
            theirs.close()
            self._child = (process, ours)
        return self._child[1]

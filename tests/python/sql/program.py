"""Asks queries of tests/fixtures/queries.rs."""

import os
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE

import pyarrow as pa


@dataclass
class Reply:
    status: str
    """`answered`, `refused`, `panicked`, or `stalled` past the time limit."""
    seconds: float = 0
    table: pa.Table = None
    text: str = ""


class Program:
    """Starts the process when it is needed, and so again after a query has ended it."""

    def __init__(self, path: Path, lake: Path, tables: Path, limit: float = 60) -> None:
        self.command, self.limit, self.log = [path, lake, tables], limit, lake.with_name("stderr.txt")
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self):
        return self

    def __exit__(self, *_: object) -> None:
        if process := self.process:
            self.process = None
            process.communicate()

    def ask(self, query: str, mode: str = "ours") -> Reply:
        if not self.process:
            variables = os.environ | {"POLARS_MAX_THREADS": "2", "TMPDIR": str(self.log.parent)}
            with self.log.open("w") as log:
                self.process = subprocess.Popen(self.command, stdin=PIPE, stdout=PIPE, stderr=log, env=variables)
            # The tables are imported first, outside the time limit.
            if (started := self.exchange("SELECT 1", "polars")).status != "answered":
                raise RuntimeError(f"the program did not start: {started.text}")
        process, stalled = self.process, threading.Event()

        def stop() -> None:
            stalled.set()
            process.kill()

        timer = threading.Timer(self.limit, stop)
        timer.start()
        try:
            reply = self.exchange(query, mode)
        finally:
            timer.cancel()
        if stalled.is_set():
            self.__exit__()
            return Reply("stalled", self.limit, text=f"no answer in {self.limit:g} s")
        return reply

    def exchange(self, query: str, mode: str) -> Reply:
        process, request = self.process, query.encode()
        assert process and process.stdin and process.stdout
        process.stdin.write(f"{mode} {len(request)}\n".encode() + request)
        process.stdin.flush()
        if header := process.stdout.readline():
            status, seconds, length = header.decode().split()
            if len(body := process.stdout.read(int(length))) == int(length):
                if status == "answered" and mode != "plan":
                    try:
                        return Reply(status, float(seconds), pa.ipc.open_stream(body).read_all())
                    except pa.ArrowNotImplementedError as error:
                        return Reply("panicked", text=f"Arrow cannot hold the answer: {error}")
                return Reply(status, float(seconds), text=body.decode().removeprefix("`scratch.answer`: "))
        self.__exit__()
        return Reply(
            "panicked", text=f"the process ended with status {process.returncode}\n{self.log.read_text()[-500:]}"
        )

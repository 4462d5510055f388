"""A PostgreSQL on loopback, with its default settings."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))


@contextmanager
def server(method: str = "trust") -> Iterator[str]:
    """Gives its URL. `method` is how it checks a user."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        # PostgreSQL refuses to run as root.
        user = 65534 if os.geteuid() == 0 else os.geteuid()
        os.chown(home, user, -1)
        Path(home, "password").write_text("bench")

        def control(*arguments: str) -> None:
            command: list[str | Path] = [PROGRAMS / "pg_ctl", "--silent", "-D", "data", "-l", "log", *arguments]
            subprocess.run(command, user=user, cwd=home, check=True)

        control("init", "-o", f"-U bench -A {method} --pwfile=password -E UTF8")
        control("start", "-o", f"-p {port} -c listen_addresses=127.0.0.1 -k ''")
        try:
            yield f"postgresql://bench:bench@127.0.0.1:{port}/postgres"
        finally:
            control("stop", "-m", "immediate")

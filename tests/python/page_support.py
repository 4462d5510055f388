"""What the tests of the web page run on: a project folder, its server on loopback, and Chromium."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

TOKEN = "the-token"


class Project:
    def __init__(self, program):
        self.program = program
        self.folder = Path(tempfile.mkdtemp(prefix="lakeform-page-"))
        self.server = None
        self.origin = None

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def start(self, line, **variables):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([self.program, *line.split()], cwd=self.folder, env=variables, text=True, **pipes)

    def run(self, line, code=0, **variables):
        process = self.start(line, **variables)
        output, _ = process.communicate()
        assert process.returncode == code, f"{line}: {output}"

    def load(self, handle, rows, flags=""):
        self.write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        self.run(f"import {handle} rows.jsonl {flags}")

    def wait_for(self, name, process):
        while not (self.folder / name).exists():
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.02)

    def serve(self):
        """Starts the server, on the port that it had before if it had one."""
        port = self.origin.rsplit(":", 1)[1] if self.origin else 0
        self.server = self.start(f"serve --port {port} --token {TOKEN}")
        said = ""
        while not (found := re.search(r"GWENLAKE_BASE_URL=(\S+)/api/v1", said)):
            line = self.server.stdout.readline()
            assert line, said
            said += line
        self.origin = found[1]

    def get(self, path):
        request = urllib.request.Request(f"{self.origin}/{path}", headers={"authorization": f"Bearer {TOKEN}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def stop(self):
        if self.server:
            self.server.kill()
            self.server.wait()
            self.server.stdout.close()
            self.server = None

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


def launch(playwright):
    """The machine's Chromium, which can reach loopback alone."""
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-quic",
        "--disable-sync",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    # Chromium refuses to run as root with its sandbox.
    return playwright.chromium.launch(executable_path=program, args=flags, chromium_sandbox=os.geteuid() != 0)


def serve_files_from(folder, context):
    """Takes the page's files from disk, under the server's own policy, so that an edit needs no compiling."""

    def answer(route):
        name = route.request.url.rsplit("/", 1)[1] or "index.html"
        headers = route.fetch().headers if name == "index.html" else {}
        policy = {key: value for key, value in headers.items() if key == "content-security-policy"}
        route.fulfill(path=Path(folder, name), headers=policy)

    context.route(re.compile(r":\d+/(\w+\.(js|css))?$"), answer)

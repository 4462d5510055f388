"""Has Spark start a pipeline's own program once for each task. `job.rs` describes a task's folder.

It reads its settings and then one request a line, and answers each with a line. It looks inside no row.
"""

import json
import os
import queue
import shlex
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

# A file of shuffled rows: its name, which keeps their order, and its bytes.
Dealt = tuple[str, bytes]


def perform(program: tuple[str, bool], job: str, task: Any, dealt: Iterable[Dealt], failures: Any) -> Iterator[Any]:
    """On a worker. Gives the files that the task dealt out or, if it calls the body, its report."""
    from pyspark import SparkFiles

    path, is_sent = program
    path = SparkFiles.get(os.path.basename(path)) if is_sent else path
    # Spark removes this folder, even after a kill.
    with tempfile.TemporaryDirectory(dir=SparkFiles.getRootDirectory()) as name:
        folder = Path(name).resolve()
        (folder / "job.json").write_text(job, "utf-8")
        (folder / "task.json").write_text(json.dumps(task), "utf-8")
        (folder / "in").mkdir()
        for file, content in dealt:
            (folder / "in" / file).write_bytes(content)
        try:
            # The program ends when its input does, so it never outlives this worker.
            with (folder / "log").open("wb") as log:
                child = subprocess.Popen([path, "spark-task", folder], stdin=subprocess.PIPE, stdout=log, stderr=log)
        except OSError as cause:
            message = f"a worker cannot start {path} ({cause.strerror}); build it for the workers' system"
            failures.add([{"kind": "Unsupported", "message": message}])
            return
        status = child.wait()
        said = (folder / "log").read_text("utf-8", "replace")
        print(said, end="", file=sys.stderr)
        if status != 0:
            raise RuntimeError(f"the program ended on a worker with status {status}: {said.strip()[-400:]!r}")
        outcome = json.loads((folder / "report.json").read_bytes())
        if "Err" in outcome:
            # Spark tries a task again after an exception, which is worth it only if a disk or the network failed.
            if outcome["Err"]["kind"] == "Io":
                raise RuntimeError(outcome["Err"]["message"])
            failures.add([outcome["Err"]])
        elif "Scatter" in task:
            yield from ((*file.name.split("-"), file.read_bytes()) for file in (folder / "out").iterdir())
        else:
            yield outcome["Ok"]


def run(spark: Any, program: tuple[str, bool], request: dict[str, Any]) -> dict[str, Any]:
    from pyspark.accumulators import AddingAccumulatorParam

    job, failures = spark.broadcast(request["job"]), spark.accumulator([], AddingAccumulatorParam([]))
    scatter, tasks = request["plan"]["scatter"], request["plan"]["tasks"]

    def deal(at: int, own: Iterable[Any]) -> Iterator[tuple[int, Dealt]]:
        for task, number, content in perform(program, job.value, next(iter(own)), [], failures):
            yield int(task), (f"{at:09}-{number}", content)

    def gather(at: int, dealt: Iterable[tuple[int, Dealt]]) -> Iterator[Any]:
        task = {"Run": {"index": at, "rows": None}}
        return perform(program, job.value, task, (file for _, file in dealt), failures)

    if scatter:
        dealt = spark.parallelize(scatter, len(scatter)).mapPartitionsWithIndex(deal)
        reports = dealt.partitionBy(len(tasks), int).mapPartitionsWithIndex(gather)
    else:
        reports = spark.parallelize(tasks, len(tasks)).flatMap(
            lambda task: perform(program, job.value, task, [], failures)
        )

    has_ended = threading.Event()

    def stop_at_first_failure() -> None:
        while not has_ended.wait(0.2):
            if failures.value:
                spark.cancelAllJobs()

    watcher = threading.Thread(target=stop_at_first_failure)
    watcher.start()
    try:
        spark.setJobDescription(request["name"])
        collected = reports.collect()
    except Exception:
        if not failures.value:
            raise
    finally:
        has_ended.set()
        watcher.join()
        job.unpersist()
    return {"failure": failures.value[0]} if failures.value else {"reports": collected}


def escaped(text: str) -> str:
    """As a Java properties file spells any character."""
    units = text.encode("utf-16-be").hex()
    return "".join(f"\\u{units[at : at + 4]}" for at in range(0, len(units), 4))


def take_default_properties(arguments: list[str]) -> bytes:
    """The file that Spark would have read, since it reads only one. One that `arguments` names is taken out."""
    from pyspark.find_spark_home import _find_spark_home

    if "--properties-file" in arguments[:-1]:
        at = arguments.index("--properties-file")
        del arguments[at]
        return Path(arguments.pop(at)).read_bytes()
    usual = Path(os.environ.get("SPARK_CONF_DIR") or f"{_find_spark_home()}/conf", "spark-defaults.conf")
    return usual.read_bytes() if usual.is_file() else b""


def start(settings: dict[str, Any]) -> Any:
    if home := os.environ.get("SPARK_HOME"):
        sys.path += [f"{home}/python", *map(str, Path(home).glob("python/lib/py4j-*.zip"))]
    try:
        from pyspark import SparkConf, SparkContext
        from pyspark.java_gateway import launch_gateway
    except ImportError:
        message = f"{sys.executable} has no `pyspark`; install it, or set PYSPARK_PYTHON or SPARK_HOME"
        raise RuntimeError(message) from None
    defaults = [("spark.app.name", "lakeform"), ("spark.ui.showConsoleProgress", "false")]
    pairs = [*defaults, *map(tuple, settings["settings"]), ("spark.master", settings["master"])]
    # PySpark would put the settings, which may be secrets, on the command line of `spark-submit`.
    arguments = shlex.split(os.environ.get("PYSPARK_SUBMIT_ARGS", "pyspark-shell"))
    with tempfile.NamedTemporaryFile(suffix=".properties") as private:
        private.write(take_default_properties(arguments) + b"\n\n")
        private.writelines(f"{escaped(key)}={escaped(value)}\n".encode() for key, value in pairs)
        private.flush()
        os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join(["--properties-file", private.name, *arguments])
        gateway = launch_gateway()
    spark = SparkContext(gateway=gateway, conf=SparkConf().setAll(pairs))
    if settings["is_sent"]:
        spark.addFile(Path(settings["program"]).as_uri())
    return spark


def explain(error: Exception) -> str:
    """Our own words if they are in there, and otherwise Spark's first, without its stack frames."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("\t", " "))]
    ours = [line.removeprefix("RuntimeError: ") for line in lines if line.startswith("RuntimeError: ")]
    hint = "; Spark needs Java 17 or later, on the PATH or at JAVA_HOME" if "JAVA_GATEWAY_EXITED" in str(error) else ""
    return (ours[0] if ours else " ".join(lines[:2])[:600]) + hint


def main() -> None:
    # Java inherits the standard streams, and must neither read requests nor write among the replies.
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    settings = json.loads(requests.readline())
    pending: queue.Queue[str] = queue.Queue()
    started: list[Any] = []

    def listen() -> None:
        for line in requests:
            pending.put(line)
        # The coordinator is done, or dead.
        try:
            for spark in started:
                spark.stop()
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        request = json.loads(pending.get())
        try:
            started += [] if started else [start(settings)]
            reply = run(started[0], (settings["program"], settings["is_sent"]), request)
        except Exception as error:  # noqa: BLE001 - whatever it is, the coordinator reports it.
            reply = {"problem": explain(error)}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()

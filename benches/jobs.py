"""The comparisons in docs/performance.md. `benches/run` starts this."""

import argparse
import functools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import urllib.request
from pathlib import Path

import postgres
from peers import quoted
from timing import HEADER, Command, Side, compare, run

parser = argparse.ArgumentParser()
parser.add_argument("--programs", type=Path, required=True)
parser.add_argument("--earlier", type=Path, help="another build of the programs, for the job `earlier`")
parser.add_argument("--work", type=Path, required=True)
parser.add_argument("--pairs", type=int, default=5)
parser.add_argument("jobs", nargs="*")
options = parser.parse_args()

WORK: Path = options.work.resolve()
TPCH, MANY, TOOLS = (options.programs.resolve() / name for name in ("tpch", "many", "tools"))
VENV = Path(sys.executable).parent
PEER: list[str | Path] = [sys.executable, Path(__file__).resolve().with_name("peers.py")]
LAKE, OTHER_LAKE, OURS, THEIRS = (WORK / name for name in ("lake", "other-lake", "ours.parquet", "theirs.parquet"))
LAST_ROWS = "SELECT count(*), sum(id * amount) FROM 'many.c9_s9'"


def pair(title: str, ours: Side, theirs: Side) -> None:
    compare(title, ours, theirs, options.pairs)


def note(text: str) -> None:
    print(f"| ({text}) | | | |", flush=True)


def data(scale: int, program: Path = TPCH) -> Path:
    """TPC-H as CSV and in a lake. The peers read links to that lake's own files."""
    folder = WORK / f"scale-{scale}{'' if program == TPCH else '-earlier'}"
    if (folder / "ready").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    for kind, tables in (("parquet", "lineitem,orders"), ("csv", "lineitem")):
        run(VENV / "tpchgen-cli", kind, "-s", str(scale), "-T", tables, "-o", folder)
    for table in ("lineitem", "orders"):
        run(*PEER, "as_doubles", folder / f"{table}.parquet", folder / f"{table}-doubles.parquet")
        (folder / f"{table}.parquet").unlink()
        known = set(folder.glob("lake/datasets/*/*"))
        run(program, "--lake", folder / "lake", "import", f"tpch.{table}", folder / f"{table}-doubles.parquet")
        (folder / table).mkdir()
        for file in set(folder.glob("lake/datasets/*/*")) - known:
            os.link(file, folder / table / file.name)
    (folder / "ready").touch()
    return folder


def clone(source: Path | None, lake: Path) -> None:
    shutil.rmtree(lake, ignore_errors=True)
    if source:
        shutil.copytree(
            source, lake, copy_function=lambda a, b: (os.link if a.endswith(".parquet") else shutil.copy)(a, b)
        )


def on_lake(source: Path | None, *commands: Command, lake: Path = LAKE, program: Path = TPCH) -> Side:
    return Side([[program, "--lake", lake, *command] for command in commands], lambda: clone(source, lake))


def writing(*command: str | Path) -> Side:
    return Side([[*command, THEIRS]], lambda: THEIRS.unlink(missing_ok=True))


def require_equal(dataset: str) -> None:
    run(TPCH, "--lake", LAKE, "export", dataset, OURS)
    run(*PEER, "require_equal", OURS, THEIRS)


def note_size(dataset: str) -> None:
    listed = json.loads(subprocess.check_output([TPCH, "--lake", LAKE, "ls", "--json"]))["datasets"]
    ours = next(entry["bytes"] for entry in listed if entry["handle"] == dataset)
    note(f"files of {ours / 2**20:.3g} MiB, {ours / THEIRS.stat().st_size:.2f} of theirs")


def local() -> None:
    folder = data(1)
    peers: dict[str, Command] = {
        "Python Polars": [*PEER, "with_polars"],
        "DuckDB": [*PEER, "with_duckdb"],
        "bare Rust Polars": [TOOLS],
    }
    for job in ("filtered", "joined"):
        for name, peer in peers.items():
            pair(f"`{job}` / {name}", on_lake(folder / "lake", ["build", job]), writing(*peer, job, folder))
            require_equal(f"out.{job}")
            note_size(f"out.{job}")


def rows() -> None:
    folder = data(1)
    ours, theirs = on_lake(folder / "lake", ["build", "per_row"]), writing(*PEER, "with_polars", "per_row", folder)
    pair("`per_row` / a Python function in Polars", ours, theirs)
    require_equal("out.per_row")
    sides = [on_lake(folder / "lake", ["build", "costly", "--param", f"parallel={it}"]) for it in ("true", "false")]
    pair("A costly body in `par_map_rows` / in `map_rows`", *sides)
    run(TPCH, "--lake", LAKE, "export", "out.costly", THEIRS)
    sides[0].run()
    require_equal("out.costly")


def csv() -> None:
    folder = data(1)
    ours = on_lake(None, ["import", "tpch.lineitem", folder / "lineitem.csv"])
    pair("CSV import / DuckDB", ours, writing(*PEER, "with_duckdb", "csv", folder))
    require_equal("tpch.lineitem")
    note_size("tpch.lineitem")


def http() -> None:
    token = "benchmark"
    clone(data(1) / "lake", LAKE)
    serve: Command = [TPCH, "--lake", LAKE, "serve", "--port", "0", "--token", token, "--json"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]

            def fresh_output() -> None:
                subprocess.run([TPCH, "--lake", LAKE, "drop", "out.filtered"], capture_output=True, check=False)
                body = json.dumps({"slug": "filtered", "project_id": "res.project.out", "type": "iceberg"})
                headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
                request = urllib.request.Request(f"{url}/datasets", body.encode(), headers)
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

            variables = {"GWENLAKE_BASE_URL": url, "GWENLAKE_API_KEY": token, "NO_PROXY": "127.0.0.1"}
            ours = Side([[TPCH, "--platform", "build", "filtered"]], fresh_output, variables)
            theirs = Side([[*PEER, "with_vendor", url, token]], fresh_output, variables)
            pair("`filtered` over HTTP / the vendor's Python", ours, theirs)
            theirs.run()
            run(TPCH, "--lake", LAKE, "export", "out.filtered", THEIRS)
            ours.run()
            require_equal("out.filtered")
        finally:
            server.kill()


def many_source() -> Path:
    source = WORK / "source.csv"
    source.write_text("id,amount\n" + "".join(f"{id},{id * 7 % 100}\n" for id in range(1000)))
    return source


def many() -> None:
    project, source, (seeded, built) = WORK / "dbt", many_source(), built_hundred()
    (project / "models").mkdir(parents=True, exist_ok=True)
    settings = {"name": "many", "profile": "many", "models": {"many": {"+materialized": "table"}}}
    (project / "dbt_project.yml").write_text(json.dumps(settings))
    target = {"type": "duckdb", "path": str(project / "many.duckdb"), "threads": os.cpu_count()}
    (project / "profiles.yml").write_text(json.dumps({"many": {"target": "dev", "outputs": {"dev": target}}}))
    for chain in range(10):
        for step in range(10):
            rows = f"{{{{ ref('c{chain}_s{step - 1}') }}}}" if step else f"'{source}'"
            (project / f"models/c{chain}_s{step}.sql").write_text(
                f"select id, amount + 1 as amount from {rows} where id >= 0"
            )
    quiet = {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}
    dbt = Side([[VENV / "dbt", "run", "--project-dir", project, "--profiles-dir", project]], environment=quiet)

    pair("100 transforms, all built / `dbt run`", on_lake(seeded, ["build"], program=MANY), dbt)
    pair("The same with `--jobs 4`", on_lake(seeded, ["build", "--jobs", "4"], program=MANY), dbt)
    run(*PEER, "from_dbt", project / "many.duckdb", "c9_s9", THEIRS)
    require_equal("many.c9_s9")
    pair("100 transforms, all fresh / `dbt run`", on_lake(built, ["build"], program=MANY), dbt)


def built_hundred() -> tuple[Path, Path]:
    """A lake before and after the hundred transforms have run."""
    seeded, built = WORK / "seeded", WORK / "built"
    on_lake(None, ["import", "many.source", many_source()], lake=seeded, program=MANY).run()
    on_lake(seeded, ["build"], lake=built, program=MANY).run()
    return seeded, built


def shared() -> None:
    """The hundred transforms with their catalog in PostgreSQL, and their data files in a folder."""
    (seeded, built), storage = built_hundred(), WORK / "shared-storage"
    for method in ("scram-sha-256", "trust"):
        with postgres.server(method) as url:

            def restore(backup: Path, url: str = url) -> None:
                run(postgres.PROGRAMS / "psql", url, "-c", "DROP SCHEMA IF EXISTS lakeform CASCADE")
                shutil.rmtree(storage, ignore_errors=True)
                storage.mkdir()
                run(MANY, "--lake", url, "restore", backup, "--storage", storage)

            for state, source in (("fresh", built), ("built", seeded)):
                ours = Side([[MANY, "--lake", url, "build"]], functools.partial(restore, source))
                title = f"100 transforms, all {state}, on PostgreSQL with `{method}` / on SQLite"
                pair(title, ours, on_lake(source, ["build"], program=MANY))
            last = (subprocess.check_output([MANY, "--lake", at, "sql", LAST_ROWS]) for at in (url, str(LAKE)))
            if len(set(last)) != 1:
                sys.exit("the two lakes differ")


def edit() -> None:
    """The edit widens one filter, which leaves its rows as they were."""
    (seeded, built), edited, variables = built_hundred(), WORK / "many-edited", {"EDIT": "c4_s4"}
    shutil.copy(MANY, edited)
    with edited.open("ab") as program:
        program.write(b"edited")

    def states(command: str, *flags: str) -> list[dict[str, str]]:
        line: Command = [edited, "--lake", LAKE, command, "--json", *flags]
        report = json.loads(subprocess.check_output(line, env=os.environ | variables, stderr=subprocess.DEVNULL))
        steps = report["runs" if command == "build" else "transforms"]
        return [step for step in steps if step.get("outcome", step.get("state")) not in ("fresh", "pending")]

    clone(built, LAKE)
    for flags, reason, runs in (
        ([], "its plan or its checks changed", ["c4::s4"]),
        (["--param", "extra=1"], "the parameter `extra` changed", ["c1::s7", "c1::s8", "c1::s9"]),
    ):
        assert [step["reason"] for step in states("status", *flags)] == [reason]
        assert [step["transform"].removeprefix("many::") for step in states("build", *flags)] == runs
    ours = on_lake(built, ["build"], program=edited)
    ours.environment = variables
    pair("100 transforms after an edit to one / all built", ours, on_lake(seeded, ["build"], program=MANY))


def rollback() -> None:
    seeded, lakes = built_hundred()[0], {builds: WORK / f"built-{builds}" for builds in (50, 5)}
    for builds, lake in lakes.items():
        load: Command = ["import", "many.source", many_source(), "--mode", "append", "--again"]
        on_lake(seeded, *[load, ["build"]] * builds, lake=lake, program=MANY).run()
    undo: Command = ["rollback", "many.source", "--to", "1", "--downstream"]
    sides = (on_lake(lake, undo, program=MANY) for lake in lakes.values())
    pair("`rollback --downstream` of 5,000 runs of 100 transforms / of 500", *sides)


def history() -> None:
    batch, lakes = WORK / "batch.csv", {runs: WORK / f"history-{runs}" for runs in (5000, 500)}
    batch.write_text("l_quantity,l_extendedprice,l_discount\n1.5,2.5,0.1\n")
    for runs, lake in lakes.items():
        on_lake(None, ["import", "tpch.lineitem", batch], lake=lake).run()
        run(TOOLS, "age", lake, str(runs))
    undo: Command = ["rollback", "tpch.lineitem", "--to", "1", "--downstream"]
    pair("`rollback --downstream` of 5,000 runs of one / of 500", *(on_lake(lake, undo) for lake in lakes.values()))
    trim: Command = ["vacuum", "--older-than", "0s", "--trim-history", "0s"]
    for lake in lakes.values():
        run(TPCH, "--lake", lake, "compact")
    sides = on_lake(lakes[5000], trim), on_lake(lakes[500], trim, lake=OTHER_LAKE)
    pair("`vacuum --trim-history` after 5,000 runs / after 500", *sides)
    sizes = [(lake / "catalog.sqlite").stat().st_size // 1024 for lake in (lakes[5000], LAKE, lakes[500], OTHER_LAKE)]
    note("catalogs of {} KiB go to {}, and of {} to {}".format(*sizes))


def wide() -> None:
    sides, source = [], WORK / "wide.csv"
    for count in (200_000, 20_000):
        with source.open("w") as text:
            text.write("id,text\n")
            text.writelines(f"{id},x{os.urandom(500).hex() * 10}\n" for id in range(count))
        on_lake(None, ["import", "wide.rows", source], lake=WORK / f"wide-{count}").run()
        sides.append(on_lake(WORK / f"wide-{count}", ["build", "wide"]))
    pair("Copying 2 GB in rows of 10 kB / 0.2 GB", *sides)


def columns() -> None:
    def queried(shape: str, count: int) -> Side:
        clone(None, lake := WORK / f"{shape}-{count}")
        run(TOOLS, shape, lake, str(count))
        query = "SELECT sum(id) AS id, sum(c7) AS c7 FROM 'many.source'"
        command: Command = [MANY, "--lake", lake, "sql", query, "--format", "csv"]
        c7 = 7 if shape == "columns" else sum(range(7, count))
        assert subprocess.check_output(command, text=True).split() == ["id,c7", f"{sum(range(count))},{c7}"]
        return Side([command])

    pair("A query after 2,000 appends of a new column / after 200", queried("columns", 2000), queried("columns", 200))
    theirs = writing(*PEER, "with_duckdb", "columns", WORK / "all-columns-2000")
    pair("The same, with all earlier columns in each append / DuckDB", queried("all-columns", 2000), theirs)


def append_and_build(source: Path, batch: Path, lake: Path = LAKE) -> Side:
    return on_lake(source, ["import", "tpch.lineitem", batch, "--mode", "append"], ["build", "appended"], lake=lake)


def append() -> None:
    folder, built, batch = data(10), WORK / "built", WORK / "batch.parquet"
    run(*PEER, "sample", folder / "lineitem-doubles.parquet", "600000", batch)
    on_lake(folder / "lake", ["build", "appended"], lake=built).run()
    full = on_lake(folder / "lake", ["build", "appended"], lake=OTHER_LAKE)
    pair("Append 1% and build / a full build, at scale 10", append_and_build(built, batch), full)
    run(TPCH, "--lake", LAKE, "build", "filtered")
    run(TPCH, "--lake", LAKE, "export", "out.filtered", THEIRS)
    require_equal("out.appended")


def age() -> None:
    batch, lakes = WORK / "batch.parquet", {commits: WORK / f"aged-{commits}" for commits in (10_000, 10)}
    run(*PEER, "sample", data(1) / "lineitem-doubles.parquet", "1000", batch)
    for commits, lake in lakes.items():
        on_lake(None, ["import", "tpch.lineitem", batch], lake=lake).run()
        run(TOOLS, "age", lake, str(commits))
        run(TPCH, "--lake", lake, "build", "appended", "--force")
    run(*PEER, "sample", data(1) / "lineitem-doubles.parquet", "1001", batch)
    old, young = append_and_build(lakes[10_000], batch), append_and_build(lakes[10], batch, OTHER_LAKE)
    pair("Append and build after 10,000 commits / after 10", old, young)


def duckdb_file(query: str, path: Path) -> Path:
    run(*PEER, "execute", f"COPY ({query}) TO {quoted(str(path))} (FORMAT parquet)")
    return path


def data_bytes(lake: Path) -> int:
    return sum(file.stat().st_size for file in lake.glob("datasets/*/*"))


def few_rows() -> None:
    """Random keys are the ordered ones, shuffled by a multiplication."""
    columns = "hash(n)::VARCHAR AS name, (hash(n + 1) % 1000)::INT AS amount"
    for order, key in (("in order", "n"), ("at random", "n * 2654435761 % 4294967291")):
        sides = []
        for rows, lake in ((10**7, LAKE), (10**6, OTHER_LAKE)):
            table, loaded = f"SELECT {key} AS id, {columns} FROM range({rows}) AS t(n)", WORK / f"keyed-{rows}"
            on_lake(None, ["import", "many.keyed", duckdb_file(table, THEIRS), "--keys", "id"], lake=loaded).run()
            changed = f"SELECT * REPLACE (-1 AS amount) FROM ({table} WHERE n % {rows // 10} = 4321)"
            batch = duckdb_file(changed, WORK / f"ten-{rows}.parquet")
            sides.append(on_lake(loaded, ["import", "many.keyed", batch, "--mode", "upsert"], lake=lake))
        pair(f"Upsert 10 scattered rows into 10 million / into 1 million, keys {order}", *sides)
        query = "SELECT count(*) AS n, count(*) FILTER (WHERE amount = -1) AS changed FROM 'many.keyed'"
        counted = subprocess.check_output([TPCH, "--lake", LAKE, "sql", query, "--format", "csv"], text=True)
        assert counted.split()[1] == "10000000,10"
        note(f"{data_bytes(LAKE) - data_bytes(WORK / 'keyed-10000000'):,} bytes written")


def upsert() -> None:
    folder, keyed, changed, delta = data(10), WORK / "keyed", WORK / "changed", WORK / "delta"
    source, stored = folder / "orders-doubles.parquet", quoted(f"{keyed}/datasets/*/*.parquet")
    on_lake(None, ["import", "tpch.orders", source, "--keys", "o_orderkey"], lake=keyed).run()
    clone(keyed, read := WORK / "read")
    run(TOOLS, "feed", read)
    shutil.rmtree(delta, ignore_errors=True)
    run(*PEER, "to_delta", source, delta)
    scan = Side([[TOOLS, "scan", keyed, "tpch.orders"]])
    pair("Read a feed with no change / a full scan", Side([[TOOLS, "feed", LAKE]], lambda: clone(read, LAKE)), scan)
    for spread, picked in (("scattered", "hash(o_orderkey) % 100 = 0"), ("clustered", "o_orderkey // 600000 = 40")):
        rows = f"SELECT * REPLACE (o_totalprice + 1 AS o_totalprice) FROM {quoted(str(source))} WHERE {picked}"
        batch = duckdb_file(rows, WORK / "batch.parquet")
        load: Command = ["import", "tpch.orders", batch, "--mode", "upsert"]
        merge = Side([[*PEER, "merge_into_delta", OTHER_LAKE, batch]], lambda: clone(delta, OTHER_LAKE))
        pair(f"Upsert 1% of `orders` at scale 10, {spread} / `deltalake`'s merge", on_lake(keyed, load), merge)
        new = quoted(str(batch))
        rewrite = f"FROM {stored} ANTI JOIN {new} USING (o_orderkey) UNION ALL FROM {new}"
        duckdb = Side([[*PEER, "execute", f"COPY ({rewrite}) TO {quoted(str(THEIRS))} (FORMAT parquet)"]])
        pair("The same / DuckDB rewriting the table", on_lake(keyed, load), duckdb)
        require_equal("tpch.orders")

        on_lake(read, load, lake=changed).run()
        pair("Read its feed / a full scan", Side([[TOOLS, "feed", LAKE]], lambda: clone(changed, LAKE)), scan)
        query = "SELECT sum(rows) AS rows FROM 'out.changes'"
        note(
            subprocess.check_output([TPCH, "--lake", LAKE, "sql", query, "--format", "csv"], text=True).split()[1]
            + " rows"
        )

    on_lake(keyed, ["delete", "tpch.orders", "--where", "o_orderkey % 101 = 0"], lake=changed).run()
    on_lake(changed, ["compact", "tpch.orders"], lake=OTHER_LAKE).run()
    pair(
        "Scan with 1% of the rows deleted / after compaction",
        *(Side([[TOOLS, "scan", lake, "tpch.orders"]]) for lake in (changed, OTHER_LAKE)),
    )
    query = "SELECT o_orderpriority, sum(o_totalprice) AS total FROM 'tpch.orders' GROUP BY ALL"
    pair(
        "The same for a sum by group", *(Side([[TPCH, "--lake", lake, "sql", query]]) for lake in (changed, OTHER_LAKE))
    )


def pruning() -> None:
    """All files but one are overwritten with zeros, so opening any would fail the query."""
    clone(None, LAKE)
    run(TOOLS, "files", LAKE, "10000")
    shutil.rmtree(OTHER_LAKE, ignore_errors=True)
    shutil.copytree(LAKE, OTHER_LAKE)
    with sqlite3.connect(LAKE / "catalog.sqlite") as catalog:
        for path, size in catalog.execute("SELECT path, bytes FROM files WHERE snapshot <> 7001"):
            (LAKE / path).write_bytes(bytes(size))
    one: Command = [TPCH, "--lake", LAKE, "sql", "SELECT id FROM 'many.files' WHERE id = 700042", "--format", "csv"]
    assert subprocess.check_output(one, text=True).split() == ["id", "700042"]
    every = Side([[TPCH, "--lake", OTHER_LAKE, "sql", "SELECT sum(id) FROM 'many.files'"]])
    pair("A filter that matches one of 10,000 files / reading them all", Side([one]), every)


def scale() -> None:
    large, small = data(10), data(1)
    for job in ("filtered", "chunked"):
        sides = on_lake(large / "lake", ["build", job], lake=OTHER_LAKE), on_lake(small / "lake", ["build", job])
        pair(f"`{job}` at scale 10 / at scale 1", *sides)
        writing(*PEER, "with_duckdb", "filtered", small).run()
        require_equal(f"out.{job}")
    imports = (on_lake(None, ["import", "tpch.lineitem", folder / "lineitem.csv"]) for folder in (large, small))
    pair("CSV import at scale 10 / at scale 1", *imports)


def spark() -> None:
    variables = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    for job, size in (("filtered", 1), ("filtered", 10), ("by_part", 1)):
        flags = ["--spark", "local[2]", "--spark-conf", "spark.ui.enabled=false"]
        spread = on_lake(data(size) / "lake", ["build", job, *flags], lake=OTHER_LAKE)
        spread.environment = variables
        pair(f"`{job}` at scale {size} on `local[2]` / in place", spread, on_lake(data(size) / "lake", ["build", job]))
        run(TPCH, "--lake", OTHER_LAKE, "export", f"out.{job}", THEIRS)
        require_equal(f"out.{job}")


def earlier() -> None:
    """Each side has lakes that it wrote itself, so that neither pays for a migration."""
    sides: dict[str, list[Side]] = {}
    for programs, lake in ((options.programs, LAKE), (options.earlier, OTHER_LAKE)):
        tpch, hundred = programs.resolve() / "tpch", programs.resolve() / "many"
        folder, seeded, built = data(1, tpch), lake.with_suffix(".seeded"), lake.with_suffix(".built")
        on_lake(None, ["import", "many.source", many_source()], lake=seeded, program=hundred).run()
        on_lake(seeded, ["build"], lake=built, program=hundred).run()
        jobs = {
            f"out.{job}": on_lake(folder / "lake", ["build", job], lake=lake, program=tpch)
            for job in ("filtered", "joined", "per_row", "chunked")
        }
        csv_import: Command = ["import", "tpch.lineitem", folder / "lineitem.csv"]
        jobs["tpch.lineitem"] = on_lake(None, csv_import, lake=lake, program=tpch)
        jobs["many.c9_s9"] = on_lake(seeded, ["build"], lake=lake, program=hundred)
        jobs["many.c9_s9, fresh"] = on_lake(built, ["build"], lake=lake, program=hundred)
        for title, side in jobs.items():
            sides.setdefault(title, []).append(side)
    for title, (ours, theirs) in sides.items():
        pair(f"{title} / the earlier build", ours, theirs)
        dataset = title.split(",")[0]
        run(TPCH, "--lake", OTHER_LAKE, "export", dataset, THEIRS)
        require_equal(dataset)


USUAL = (local, http, rows, csv, many, shared, edit, append, age, few_rows, upsert, pruning)
GROWTH = (scale, rollback, history, wide, columns, spark)
JOBS = {job.__name__: job for job in ((earlier,) if options.earlier else (*USUAL, *GROWTH))}

if unknown := set(options.jobs) - set(JOBS):
    parser.error(f"there is no job {unknown.pop()}; choose among {', '.join(JOBS)}")
WORK.mkdir(parents=True, exist_ok=True)
os.chdir(WORK)
print(HEADER)
for name in options.jobs or JOBS:
    JOBS[name]()

"""The few routes that a table needs, with real DuckDB behind the SQL one. Prints its URL.

A handle with its suffixes is just a table's name here, so a statement reaches DuckDB unchanged.
"""

import json
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

db = duckdb.connect(config={"autoinstall_known_extensions": False})
db.execute("SET TimeZone = 'America/Sao_Paulo'")
FROM, TO = 2**63 - 2, 2**53 + 1
for suffix, ids in {"": [1, 2, 3], f"@{FROM}": [1], f"@{TO}": [1, 2], f"@{FROM}..{TO}": [2]}.items():
    db.execute(f'CREATE TABLE "app.active:exp{suffix}" AS SELECT unnest({ids})::BIGINT AS id')
DATASETS = ["p.typed", "app.active", "app.seen"]


def tables():
    return [name for (name,) in db.execute("SHOW TABLES").fetchall()]


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body, kind="application/json"):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def route(self):
        url = urlsplit(self.path)
        return url.path.split("/")[3:], dict(parse_qsl(url.query))

    def do_GET(self):
        match self.route():
            case ["filesystem", "projects"], _:
                self.reply(200, [{"id": name, "slug": name} for name in ["p", "app"]])
            case ["datasets"], {"project_id": project}:
                own = [name for name in DATASETS if name.startswith(project + ".")]
                self.reply(200, [{"id": name, "slug": name.split(".")[1], "type": "iceberg"} for name in own])
            case ["datasets", name, "branches"], _:
                self.reply(200, ["main", "exp"] if f"{name}:exp" in tables() else ["main"])
            case ["datasets", name, "summary"], _:
                self.reply(200, {"num_rows": None if name in tables() else 0})
            case _:
                self.reply(404, {"detail": "Not Found"})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            match self.route():
                case ["sql", "statements"], _:
                    result, sink = db.sql(json.loads(body)["statement"]).to_arrow_table(), pa.BufferOutputStream()
                    with pa.ipc.new_file(sink, result.schema) as writer:
                        writer.write_table(result)
                    self.reply(200, sink.getvalue().to_pybytes(), "application/vnd.apache.arrow.file")
                case ["datasets", name, "files"], query:
                    self.upload(f"{name}:{query['branch']}" if "branch" in query else name, query["mode"], body)
        except duckdb.Error as error:
            self.reply(400, {"detail": str(error)})

    def upload(self, table, mode, body):
        form = BytesParser().parsebytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
        (part,) = form.get_payload()
        db.register("upload", pq.read_table(pa.BufferReader(part.get_payload(decode=True))))
        if mode == "APPEND" and table in tables():
            db.execute(f'INSERT INTO "{table}" BY NAME SELECT * FROM upload')
        else:
            db.execute(f'CREATE OR REPLACE TABLE "{table}" AS SELECT * FROM upload')
        self.reply(201, {"filename": part.get_filename()})

    def log_message(self, *_):
        pass


server = HTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}/api/v1", flush=True)
server.serve_forever()

"""Changes a Delta or an Iceberg table at random: other_lakes.py KIND FOLDER SEED STEP..

After each step it prints the table's version, and writes the rows that the table should have to FOLDER-N.parquet.
It then waits for a line on its input.
"""

import json
import random
import struct
import sys
import uuid
import zlib
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg import manifest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.typedef import Record

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "region": pa.string(),
        "day": pa.date32(),
        "price": pa.decimal128(12, 2),
        "at": pa.timestamp("us", "UTC"),
        "tags": pa.list_(pa.string()),
        "point": pa.struct({"x": pa.float64()}),
    }
)
Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
kind, folder, chance, steps = sys.argv[1], Path(sys.argv[2]).resolve(), random.Random(sys.argv[3]), sys.argv[4:]
next_id = 0


def new_rows():
    global next_id
    first, next_id = next_id, next_id + chance.randint(6, 20)
    rows = [
        {
            "id": id,
            "region": chance.choice(["north", "a b/c=é%20", None]),
            "day": chance.choice([date(2026, 1, 1), date(1969, 12, 31)]),
            "price": chance.choice([None, Decimal(chance.randint(-(10**11), 10**11)) / 100]),
            "at": datetime.fromtimestamp(chance.randint(0, 2**31), UTC).replace(microsecond=id),
            "tags": chance.choice([None, [], ["a", None]]),
            "point": chance.choice([None, {"x": chance.random()}]),
        }
        for id in range(first, next_id)
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def without(rows, ids):
    return rows.filter(pc.invert(pc.is_in(rows["id"], pa.array(ids, pa.int64()))))


class Delta:
    def append(self, rows):
        settings = {"delta.columnMapping.mode": "name"} if kind == "mapped" else None
        deltalake.write_deltalake(folder, rows, mode="append", partition_by=["region", "day"], configuration=settings)

    def delete(self, ids):
        deltalake.DeltaTable(folder).delete(f"id IN ({', '.join(map(str, ids))})")

    def compact(self):
        deltalake.DeltaTable(folder).optimize.compact()
        deltalake.DeltaTable(folder).create_checkpoint()

    def version(self):
        return max(int(log.stem) for log in folder.glob("_delta_log/*.json"))

    def actions(self):
        logs = sorted(folder.glob("_delta_log/*.json"))
        return [json.loads(line) for log in logs for line in log.read_text().splitlines()]

    def commit(self, *actions):
        log = folder / f"_delta_log/{self.version() + 1:020}.json"
        log.write_text("\n".join(map(json.dumps, actions)))

    def require(self, *features):
        versions = {"minReaderVersion": 3, "minWriterVersion": 7}
        return {"protocol": versions | {"readerFeatures": features, "writerFeatures": features}}

    def mask(self, ids):
        """`deltalake` writes no deletion vectors, so these follow the protocol by hand."""
        live = {}
        for action in self.actions():
            if "add" in action:
                live[action["add"]["path"]] = action["add"]
            elif "remove" in action:
                del live[action["remove"]["path"]]
        actions = [self.require("deletionVectors")]
        for path, add in live.items():
            held = pq.ParquetFile(folder / unquote(path)).read(["id"])["id"].to_pylist()
            if gone := [at for at, id in enumerate(held) if id in ids]:
                bitmap = struct.pack(f"<IIHHI{len(gone)}H", 12346, 1, 0, len(gone) - 1, 16, *gone)
                data, name = struct.pack("<IQI", 1681511377, 1, 0) + bitmap, uuid.uuid4()
                framed = b"\1" + struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))
                (folder / f"deletion_vector_{name}.bin").write_bytes(framed)
                words = struct.unpack(">4I", name.bytes)
                spelt = "".join(Z85[word // 85**power % 85] for word in words for power in range(4, -1, -1))
                vector = {"storageType": "u", "pathOrInlineDv": spelt, "offset": 1, "sizeInBytes": len(data)}
                actions.append({"remove": {"path": path, "dataChange": True, "deletionTimestamp": 0}})
                actions.append({"add": add | {"deletionVector": vector | {"cardinality": len(gone)}}})
        self.commit(*actions)

    def rename(self):
        """Turns column mapping on, and renames a column without touching a file."""
        metadata = [action["metaData"] for action in self.actions() if "metaData" in action][-1]
        schema, numbers = json.loads(metadata["schemaString"]), iter(range(1, 99))
        for field in [*schema["fields"], *schema["fields"][-1]["type"]["fields"]]:
            field["metadata"] = {
                "delta.columnMapping.id": next(numbers),
                "delta.columnMapping.physicalName": field["name"],
            }
            field["name"] = field["name"].replace("price", "net price")
        settings = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "8"}
        metadata |= {"schemaString": json.dumps(schema), "configuration": settings}
        self.commit(self.require("deletionVectors", "columnMapping"), {"metaData": metadata})

    def unknown(self):
        self.commit(self.require("timeTravelToMars"))


class Iceberg:
    def __init__(self):
        catalog = SqlCatalog("tests", uri="sqlite:///:memory:")
        catalog.create_namespace("n")
        self.table = catalog.create_table("n.t", SCHEMA, location=folder.as_uri())
        self.table.update_spec().add_identity("region").add_identity("day").commit()

    def append(self, rows):
        self.table.append(rows)

    def delete(self, ids):
        self.table.delete(f"id IN ({', '.join(map(str, ids))})")

    def compact(self):
        if any(field.name == "day" for field in self.table.spec().fields):
            self.table.update_spec().remove_field("day").commit()
        self.table.overwrite(self.table.scan().to_arrow())

    def mask(self, ids):
        """PyIceberg writes no delete files, so this gives its manifest writers one of equality deletes."""

        class DeleteWriter(manifest.ManifestWriterV2):
            def content(self):
                return manifest.ManifestContent.DELETES

            @property
            def _meta(self):
                return super()._meta | {"content": "deletes"}

        table, parent, id = self.table, self.table.current_snapshot(), chance.getrandbits(60)
        path, sequence = folder / f"data/{id}-deletes.parquet", table.metadata.next_sequence_number()
        field = pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})
        pq.write_table(pa.table({"id": ids}, pa.schema([field])), path)
        file = manifest.DataFile.from_args(
            content=manifest.DataFileContent.EQUALITY_DELETES,
            file_path=path.as_uri(),
            file_format=manifest.FileFormat.PARQUET,
            partition=Record(),
            record_count=len(ids),
            file_size_in_bytes=path.stat().st_size,
            equality_ids=[1],
        )
        outputs = [table.io.new_output((folder / f"metadata/{id}-{name}.avro").as_uri()) for name in ("m", "list")]
        with DeleteWriter(table.specs()[0], table.schema(), outputs[0], id, "null") as writer:
            writer.add(manifest.ManifestEntry.from_args(status=1, snapshot_id=id, data_file=file))
        with manifest.write_manifest_list(2, outputs[1], id, parent.snapshot_id, sequence, "null") as listing:
            listing.add_manifests([writer.to_manifest_file(), *parent.manifests(table.io)])
        snapshot = Snapshot(
            snapshot_id=id,
            parent_snapshot_id=parent.snapshot_id,
            sequence_number=sequence,
            manifest_list=outputs[1].location,
            summary=Summary(Operation.DELETE),
            schema_id=table.schema().schema_id,
        )
        head = SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=id)
        table._do_commit((AddSnapshotUpdate(snapshot=snapshot), head), ())

    def rename(self):
        self.table.update_schema().rename_column("price", "net price").commit()

    def rename_field(self):
        self.table.update_schema().rename_column("point.x", "y").commit()

    def add_file(self, is_nested=False):
        """Adds a file that has no field ids, and its columns in another order."""
        self.table.update_spec().remove_field("region").remove_field("day").commit()
        rows = new_rows() if is_nested else new_rows().drop_columns(["tags", "point"])
        pq.write_table(rows.select(rows.column_names[::-1]), folder / "added.parquet")
        self.table.add_files([(folder / "added.parquet").as_uri()])
        return rows

    def version(self):
        return self.table.current_snapshot().snapshot_id


table, expected = Iceberg() if kind == "iceberg" else Delta(), SCHEMA.empty_table()
for number, step in enumerate(steps):
    if step == "append":
        rows = new_rows()
        table.append(rows)
        expected = pa.concat_tables([expected, rows])
    elif step in ("add_file", "add_nested_file"):
        expected = pa.concat_tables([expected, table.add_file(step != "add_file")], promote_options="default")
    elif step in ("delete", "mask"):
        ids = chance.sample(expected["id"].to_pylist(), 3)
        getattr(table, step)(ids)
        expected = without(expected, ids)
    else:
        getattr(table, step)()
    if step == "rename":
        expected = expected.rename_columns({"price": "net price"})
    pq.write_table(expected, f"{folder}-{number}.parquet")
    print(table.version(), flush=True)
    sys.stdin.readline()

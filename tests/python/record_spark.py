"""Records Spark's answers: `record_spark.py FILE.jsonl` fills in each line that has only an `expr`.

It needs `pyspark==4.3.0` and Java 17, and runs Spark in this process, on loopback.
"""

import datetime
import decimal
import json
import math
import os
import sys
import time
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql.functions import expr


def plain(value: Any, zone: str) -> Any:
    match value:
        case Row():
            return {name: plain(field, zone) for name, field in value.asDict().items()}
        case list() | bytes() | bytearray():
            return [plain(item, zone) for item in value]
        case datetime.datetime():
            return value.isoformat(timespec="microseconds") + zone
        case datetime.date():
            return value.isoformat()
        case decimal.Decimal():
            return format(value, "f")
        case float() if not math.isfinite(value):
            return json.dumps(value)
    return value


def answer(frame: DataFrame, text: str) -> dict[str, Any]:
    try:
        result = frame.withColumn("result", expr(text)).select("customer_id", "result")
        rows = sorted(result.collect(), key=lambda row: row[0])
    except PySparkException as error:
        return {"error": error.getCondition() or type(error).__name__}
    except Py4JJavaError as error:
        return {"error": error.java_exception.getClass().getSimpleName()}
    name = result.schema["result"].dataType.simpleString()
    return {"type": name, "values": [plain(row[1], "" if "_ntz" in name else "Z") for row in rows]}


def main(path: Path) -> None:
    os.environ.update(TZ="UTC", SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    time.tzset()
    builder = SparkSession.builder.master("local[1]")
    for key, value in {
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
        "ui.enabled": "false",
        "sql.session.timeZone": "UTC",
        "sql.shuffle.partitions": "1",
        "log.level": "OFF",
    }.items():
        builder = builder.config(f"spark.{key}", value)
    frame = builder.getOrCreate().read.parquet(str(path.with_name("input.parquet")))
    cases = [json.loads(line) for line in path.read_text().splitlines()]
    cases = [case | answer(frame, case["expr"]) if len(case) == 1 else case for case in cases]
    path.write_text("".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""`check_models.py FOLDER MODEL..` builds the models from FOLDER/raw, and compares each with FOLDER/MODEL.parquet."""

import sys
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
from answers import difference

MODELS = Path(__file__).parents[2] / "fixtures/sql/models"

folder, db = Path(sys.argv[1]), duckdb.connect()
for file in folder.glob("raw/*.parquet"):
    db.read_parquet(str(file)).create(file.stem)
for model in sys.argv[2:]:
    db.execute(f"CREATE OR REPLACE TABLE {model} AS {(MODELS / f'{model}.sql').read_text()}")
    found, expected = pq.read_table(folder / f"{model}.parquet"), db.table(model).to_arrow_table()
    assert len(expected) and found.column_names == expected.column_names, (model, found.column_names)
    assert not (differs := difference(found, expected, ordered=False)), f"{model}: {differs}"

"""Runs a query over a folder of Parquet tables, and prints its rows as JSON."""

import json
import sys
from pathlib import Path

import duckdb

for table in Path(sys.argv[1]).glob("*.parquet"):
    duckdb.read_parquet(str(table)).create_view(table.stem)
result = duckdb.sql(sys.argv[2])
json.dump(
    [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()],
    sys.stdout,
)

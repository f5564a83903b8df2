"""Takes a Parquet file's texts out as JSON and puts them back, for plugin/export/redact/parquet.c.

The request's files are the Parquet file and the JSON to write, or that file, the JSON to read and the new one.
"""

import json
import os
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from xplainer import _helper


def may_hold_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return may_hold_text(kind.value_type)
    if pa.types.is_nested(kind):
        return any(may_hold_text(kind.field(i).type) for i in range(kind.num_fields))
    return not (pa.types.is_primitive(kind) or pa.types.is_decimal(kind))


def values_of(column: pa.ChunkedArray) -> tuple[pa.Array, pa.Array | None]:
    """The distinct values and each row's index among them, or for nested ones, every row's."""
    whole = column.combine_chunks()
    if pa.types.is_nested(whole.type):
        return whole, None
    encoded = pc.dictionary_encode(whole)
    return encoded.dictionary, encoded.indices


def as_json(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict):
        return {as_json(key): as_json(inner) for key, inner in value.items()}
    if isinstance(value, list):
        is_map = value and isinstance(value[0], tuple)
        return as_json(dict(value)) if is_map else [as_json(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def texts_of(table: pa.Table) -> dict[str, Any]:
    columns = [
        {field.name: as_json(values_of(column)[0].to_pylist())} if may_hold_text(field.type) else None
        for field, column in zip(table.schema, table.columns, strict=True)
    ]
    notes = [as_json(each.metadata or {}) for each in (table.schema, *table.schema)]
    return {"columns": columns, "notes": notes}


def with_texts(table: pa.Table, texts: dict[str, Any]) -> pa.Table:
    fields, columns = [], []
    for field, column, hidden, notes in zip(
        table.schema, table.columns, texts["columns"], texts["notes"][1:], strict=True
    ):
        fields.append(field.with_metadata(notes))
        columns.append(column)
        if hidden:
            values, indexes = values_of(column)
            (after,) = hidden.values()
            merged = [old if as_json(old) == new else new for old, new in zip(values.to_pylist(), after, strict=True)]
            values = pa.array(merged, values.type)
            columns[-1] = (values if indexes is None else values.take(indexes)).cast(field.type)
    return pa.Table.from_arrays(columns, schema=pa.schema(fields, texts["notes"][0]))


def main(source_fd: int, texts_fd: int, output_fd: int | None = None) -> None:
    with os.fdopen(source_fd, "rb") as source, os.fdopen(texts_fd, "r+", encoding="utf-8") as texts:
        table = parquet.ParquetFile(source).read()
        if output_fd is None:
            json.dump(texts_of(table), texts)
            return
        texts.seek(0)
        with os.fdopen(output_fd, "wb") as output:
            parquet.write_table(with_texts(table, json.load(texts)), output)


if __name__ == "__main__":
    _helper.run(lambda request, _: main(*request["files"]))

"""Writes Parquet files out as CSV, for the native program.

The files are pairs: an input, then its output. The result has, for each pair, why it was not converted, or null.
"""

import os
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from xplainer import _helper


def flatten(column: pa.Array) -> pa.Array:
    """CSV has no lists, and nothing for records or raw bytes."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return flatten(column.dictionary_decode())
    if (pa.types.is_list(kind) or pa.types.is_large_list(kind)) and not pa.types.is_nested(kind.value_type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), " ")
    if pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return pa.nulls(len(column), pa.string())
    return column


def flatten_all(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([flatten(column) for column in batch.columns], batch.schema.names)


def convert(source: BinaryIO, output: BinaryIO) -> None:
    table = parquet.ParquetFile(source)
    header = flatten_all(pa.RecordBatch.from_pylist([], table.schema_arrow))
    with csv.CSVWriter(output, header.schema) as writer:
        for batch in table.iter_batches():
            writer.write_batch(flatten_all(batch))


def failure_of(source_fd: int, output_fd: int) -> str | None:
    with os.fdopen(source_fd, "rb") as source, os.fdopen(output_fd, "wb") as output:
        try:
            convert(source, output)
        except (pa.ArrowException, OSError, ValueError) as error:
            return _helper.one_line(error)
    return None


def work(request: _helper.Request, _: _helper.Progress) -> list[str | None]:
    return list(map(failure_of, request["files"][::2], request["files"][1::2]))


if __name__ == "__main__":
    _helper.run(work)

"""Run by ArrayRecord's Python, for Google's own Riegeli writer. Usage: write_riegeli.py OUT OPTIONS RECORD_FILE..."""

import struct
import sys
from pathlib import Path

from array_record.python.array_record_module import ArrayRecordWriter

BLOCK, BLOCK_HEADER, CHUNK_HEADER, SIGNATURE = 65536, 24, 40, 64

out, options, *records = sys.argv[1:]
writer = ArrayRecordWriter(out, f"group_size:1,{options}")
for record in records:
    writer.write(Path(record).read_bytes())
writer.close()

# ArrayRecord puts an index after the records' chunks. Without it, this is a plain Riegeli file.
data = Path(out).read_bytes()
usable = [at for at in range(len(data)) if at % BLOCK >= BLOCK_HEADER]
end = SIGNATURE - BLOCK_HEADER
for _ in records:
    (size,) = struct.unpack("<Q", bytes(data[at] for at in usable[end + 8 : end + 16]))
    end += CHUNK_HEADER + size
Path(out).write_bytes(data[: usable[end - 1] + 1])

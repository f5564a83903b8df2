"""Prints plugin/web/src/api/tables.ts, from the columns that the program declares: row_types.py PROGRAM"""

import http.client
import json
import re
import subprocess
import sys
import tempfile
from typing import Any

TYPES = {"text": "string", "integer": "number", "real": "number", "boolean": "boolean"}


def read_schema(program: str) -> Any:
    with (
        tempfile.TemporaryDirectory() as logdir,
        subprocess.Popen([program, "view", logdir, "--port=0"], stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            assert server.stdout
            (address,) = re.findall(r"http://([^/]+)/", server.stdout.readline())
            connection = http.client.HTTPConnection(address)
            connection.request("GET", "/api/schema")
            return json.load(connection.getresponse())
        finally:
            server.terminate()


print("// Written by tools/row_types.py from the tables' columns. Do not edit it.\nexport interface Tables {")
for table in read_schema(sys.argv[1]):
    cells = (f"{column['name']}: {TYPES.get(column['type'], 'unknown')}" for column in table["columns"])
    print(f"  {table['name']}: {{ {'; '.join(cells)} }};")
print("}")

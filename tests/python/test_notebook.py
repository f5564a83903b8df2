"""A real notebook, run by a real kernel. tests/e2e/cases_jupyter.py looks at one in a browser."""

import json
import subprocess

from support.planted import event, host, step, write
from support.servers import wait_for
from support.web_client import get

RUNNER = """
import json, sys, nbclient, nbformat
book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in sys.argv[1:]])
client = nbclient.NotebookClient(book, allow_errors=True, startup_timeout=300)
with client.setup_kernel():
    for index, cell in enumerate(book.cells):
        client.execute_cell(cell, index)
    print(json.dumps([cell.outputs for cell in book.cells]), flush=True)
    input()
    client.shutdown_kernel = "immediate"
"""


def test_a_notebook_shows_the_summary_a_table_and_the_page(installed, tmp_path):
    name = '"><img src=x> & co'
    write(tmp_path / "logs" / name, host(main=[step(1, 0, 100), event("dense/MatMul:MatMul", 10, 30)]))
    cells = [
        "import os, xplainer\nrun = xplainer.open('logs')\nos.chdir('/')\nrun",
        "run.table('steps')[['duration_us']]",
        "run.show(source_root='/nowhere')",
        "run.show()\nrun.show(height=300)\ndel run",
    ]
    command = [installed("notebook"), "-c", RUNNER, *cells]
    env = {"HOME": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        (summary,), (table,), (error,), (page, again) = json.loads(runner.stdout.readline())
        assert "dense/MatMul" in summary["data"]["text/html"] and "<td>100.0</td>" in table["data"]["text/html"]
        assert (error["ename"], error["evalue"]) == ("NotADirectoryError", "the source root /nowhere is not a folder")
        assert "<img" not in page["data"]["text/html"] and page["data"]["text/plain"] == again["data"]["text/plain"]
        address, query = page["data"]["text/plain"].removeprefix("xplainer is at ").split("?")
        assert get(f"{address}api/run?{query}").json()["name"] == name
        runner.communicate(b"\n")

    def has_ended() -> bool:
        try:
            return not get(address)
        except OSError:
            return True

    wait_for(has_ended, "the server to end with its kernel")

"""XProf's tools about compiled programs, on a planted one. tests/compat compares them with the real XProf's."""

import functools
import re

import pytest

from compat.fields import records
from support import hlo
from support.hlo import metadata, ran
from support.planted import host, step, write


@pytest.fixture
def ask(xplainer, tmp_path):
    events = [
        step(0, 0, 15),
        ran("dot_fusion", 0, 8),
        ran("tanh_fusion", 10, 2),
        step(1, 20, 10),
        ran("dot_fusion", 20, 8),
    ]
    write(tmp_path / "run", metadata(hlo.layer()), host(main=events))
    with xplainer.view(tmp_path) as server:
        yield functools.partial(server.get, "data", run="run")


def edges(dot):
    names = dict(re.findall(r'(n\d+) \[label="(\w+)', dot))
    return {f"{names[a]}>{names[b]}" for a, b in re.findall(r"(n\d+) -> (n\d+)", dot)}


def test_a_neighbourhood_in_dot(ask):
    def dot(**parameters):
        return ask(tag="graph_viewer", type="graph", format="dot", **parameters).body.decode()

    assert edges(dot(node_name="w", graph_width=1, merge_fusion="true")) == {"w>dot_fusion"}
    assert edges(dot(node_name="w", graph_width=1)) == {"w>q", "p>dot", "q>dot"}
    assert edges(dot(node_name="w")) == {
        "x>p",
        "w>q",
        "p>dot",
        "q>dot",
        "dot>r",
        "x>s",
        "r>tanh",
        "tanh>times",
        "s>times",
    }
    assert edges(dot(node_name="rest", graph_width=0, program_id=5)) == {"r>tanh", "tanh>times", "s>times"}
    assert "model.py:12" in dot(node_name="tanh_fusion", show_metadata="true")
    assert "model.py:12" not in dot(node_name="tanh_fusion")


def test_pages_keep_a_traces_text_as_text(ask):
    page = ask(tag="graph_viewer", type="graph", format="html", node_name="tanh_fusion", show_metadata="true")
    assert page.headers.get_content_type() == "text/html"
    assert b"&#60;b&#62;tanh" in page.body
    assert b"<b>" not in page.body
    heap = ask(tag="memory_viewer", program_id=5, view_memory_allocation_timeline="true")
    assert b"<rect x=0 y=0 width=1 height=8192" in heap.body


def test_the_stored_program_and_errors(ask):
    assert ask(tag="graph_viewer", type="pb", module_name="jit_f(5)").body == hlo.layer()
    for parameters, cause in (
        ({"type": "graph", "node_name": "nothing"}, b"nothing"),
        ({"type": "long_txt", "module_name": "../jit_g(6)"}, b"jit_g(6)"),
        ({"type": "pbtxt", "program_id": 5}, b"type should be"),
    ):
        reply = ask(tag="graph_viewer", **parameters)
        assert (reply.status, cause in reply.body) == (500, True)
    assert ask(tag="memory_viewer", program_id=6).status == 404
    assert ask(tag="memory_viewer", program_id=5, memory_space=1).json() == {
        "moduleName": "jit_f",
        "entryComputationName": "main",
    }


def test_a_cpu_has_rates_in_all_and_by_step(ask):
    stats = [(row["hlo_op_name"], row["model_flop_rate"]) for row in records(ask(tag="hlo_stats").json())]
    assert stats == [("dot_fusion", pytest.approx(65_536 / 8e3)), ("tanh_fusion", pytest.approx(1024 / 2e3))]
    rows = records(ask(tag="roofline_model").json()[0])
    rates = {row["step"]: row["model_flop_rate"] for row in rows if row["operation"] == "Program"}
    assert rates == pytest.approx(
        {"Total": (2 * 65_536 + 1024) / 28e3, "0": (65_536 + 1024) / 15e3, "1": 65_536 / 10e3}
    )

"""A real scheduler and two workers, each in its own network. The expected tables are those of a run without them."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ascend, s3
from support.checkout import env_python
from support.cluster_network import HUB, Cluster
from support.planted import event, gpu, host, kernel, launch, step, write
from support.program import Rows, Xplainer
from support.servers import tensorboard, wait_for
from support.web_client import get

pytestmark = pytest.mark.long

RANKS, SLOW_RANK, DAMAGED_RANK = 40, 17, 5
TABLES = ("summary", "steps", "ranks", "ops", "kernels", "devices", "problems")
URL = "s3://bucket/logs"


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """More ranks than are loaded whole. All wait in an all-reduce for the one whose kernel is slow."""
    folder = tmp_path_factory.mktemp("shared") / "logs"
    for rank in range(RANKS):
        calls, kernels, us = [], [], 7000 if rank == SLOW_RANK else 3000 + rank
        for i, start in enumerate(range(0, 80_000, 10_000)):
            calls += [step(i, start, 10_000), launch(start + 5, 2 * i + 1), launch(start + 8, 2 * i + 2)]
            kernels.append(kernel("matmul", start + 10, us, 2 * i + 1, tf_op="dense/MatMul:MatMul"))
            kernels.append(kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", start + 10 + us, 8000 - us, 2 * i + 2))
        calls.append(event("padding", 1, 1, text="x" * 100_000))
        file = write(folder / "job", host(main=calls), gpu(kernels), name=f"node{rank // 8}_r{rank}")
        if rank == DAMAGED_RANK:
            file.write_text("version https://git-lfs")
    for name in ("a_ascend_pt", "b_ascend_pt"):
        ascend.write_tasks(folder / "npu" / name / ascend.OUTPUT)
    with s3.seaweedfs(tmp_path_factory.mktemp("seaweedfs")):
        s3.upload(folder, URL)
        yield folder


@pytest.fixture(scope="module")
def python(installed):
    return installed("dask", "s3", "tensorboard")


@pytest.fixture(scope="module")
def client(python):
    return Xplainer(python.with_name("xplainer"))


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster


def variables(relay: s3.Relay) -> dict[str, str]:
    return {"PATH": os.environ["PATH"]} | s3.client_variables(relay.port, HUB)


@pytest.fixture
def relay(cluster, logs, client, tmp_path, monkeypatch):
    """The client's way to the store."""
    relay = s3.Relay(HUB)
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_", "DASK_"))]:
        monkeypatch.delenv(name)
    for name, value in (variables(relay) | {"XDG_CACHE_HOME": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    yield relay
    relay.cut()


def test_workers_give_the_local_tables(cluster, python, client, logs, relay):
    for _ in range(2):
        cluster.add_worker(python, variables(relay))
    dask = ("--scheduler", cluster.address)
    for table in TABLES:
        rows = client.table(logs / "job", table, *dask)
        assert rows == client.table(logs / "job", table) != [], table
    ranks = client.table(logs, "ranks", "--run", "job", *dask)
    assert len(ranks) == RANKS - 1 and [row["rank"] for row in ranks if row["straggler"]] == [SLOW_RANK]
    assert client.output("report", logs / "job", *dask) == client.output("report", logs / "job")
    for path, *flags in (
        (logs / "job", "kernels", "--steps", "2-3"),
        (logs / "job", "events", "--ranks", "0,17"),
        (logs / "npu", "kernels"),
        (logs / "npu/a_ascend_pt", "kernels"),
        (logs / "job/node0_r1.xplane.pb", "steps"),
    ):
        assert client.table(path, *flags, *dask) == client.table(path, *flags) != []
    assert client.table(f"{URL}/npu", "kernels", *dask) == client.table(logs / "npu", "kernels")


def rounded(rows: Rows) -> Rows:
    return [
        {key: float(f"{cell:.14g}") if key.endswith("_percent") and cell else cell for key, cell in row.items()}
        for row in rows
    ]


def test_other_people_s_traces(cluster, python, client, relay, shared):
    cluster.add_worker(python, variables(relay))
    for name in ("public/torch_gpu_2rank", "public/tf_gpu_multi_worker", "recorded/torch_ddp_straggler"):
        for table in ("ranks", "steps", "ops"):
            path = shared / "traces" / name
            # These are small, so the local run loads them whole, and a mean of hosts' means rounds differently.
            rows = client.table(path, table, "--scheduler", cluster.address)
            assert rounded(rows) == rounded(client.table(path, table)), (name, table)


def test_a_worker_is_killed_midway_and_only_summaries_travel(cluster, python, client, logs, relay):
    doomed, survivor = s3.Relay(HUB), s3.Relay(HUB)
    doomed.allowance, survivor.allowance = 350_000, -1  # three files and a half, and nothing
    victim = cluster.add_worker(python, variables(doomed))
    cluster.add_worker(python, variables(survivor))
    with ThreadPoolExecutor() as pool:
        rows = pool.submit(client.table, f"{URL}/job", "steps", "--scheduler", cluster.address)
        try:
            wait_for(lambda: len(doomed.objects_read()) >= 4 and doomed.received > doomed.allowance, "a stall", 300)
            assert not rows.done()
        finally:
            victim.kill()
            survivor.allowance = float("inf")
        assert rows.result() == client.table(logs / "job", "steps")
    assert len(doomed.objects_read() | survivor.objects_read()) == RANKS
    assert doomed.objects_read() & survivor.objects_read()
    assert relay.objects_read() == set()
    doomed.cut(), survivor.cut()


def test_view_and_tensorboard_fetch_only_the_chosen_hosts(cluster, python, client, logs, relay):
    workers = s3.Relay(HUB)
    for _ in range(2):
        cluster.add_worker(python, variables(workers))
    with client.view(logs) as local:
        expected = local.json("api/table", run="job", name="ranks")
        timeline = local.json("api/timeline", run="job", load="node2_r17")
    with client.view(URL, "--scheduler", cluster.address) as server:
        assert server.json("api/table", run="job", name="ranks") == expected
        assert (len(workers.objects_read()), relay.objects_read()) == (RANKS, set())
        assert server.json("api/timeline", run="job", load="node2_r17") == timeline
        assert relay.objects_read() == {"node2_r17.xplane.pb"}
    workers.requests.clear()
    with tensorboard(python, "--logdir", URL, "--xplainer_scheduler", cluster.address) as board:
        assert get(f"{board.url}data/plugin/profile/api/table", run="job", name="ranks").json() == expected
        assert len(workers.objects_read()) == RANKS
    workers.cut()


def test_without_dask_a_run_larger_than_the_cache_is_summarised_in_turns(client, logs, relay, tmp_path, monkeypatch):
    monkeypatch.setenv("XPLAINER_CACHE_MB", "2")
    assert client.table(f"{URL}/job", "ranks") == client.table(logs / "job", "ranks")
    assert 0 < sum(path.stat().st_size for path in (tmp_path / "cache").rglob("*.pb")) <= 2 << 20


def test_a_link_out_of_the_logdir_is_not_opened_by_a_worker(cluster, python, client, logs, relay, tmp_path):
    cluster.add_worker(python, variables(relay))
    write(tmp_path / "run", host(main=[step(0, 0, 10)]), name="own")
    (tmp_path / "run/linked.xplane.pb").symlink_to(logs / "job/node0_r0.xplane.pb")
    result = client.run("report", tmp_path / "run", "steps", "--scheduler", cluster.address, "--format", "csv")
    assert len(result.stdout.splitlines()) == 2 and "is a link to outside the logdir" in result.stderr


def test_errors_say_what_is_missing(cluster, installed, python, client, logs, monkeypatch):
    def error(program: Xplainer = client, address: str = cluster.address) -> str:
        return program.error("report", logs / "job", "steps", "--scheduler", address)

    assert "pip install 'xplainer[dask]'" in error(Xplainer(installed().with_name("xplainer")))
    with monkeypatch.context() as patch, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "2s")
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert f"Dask at {address}: Timed out trying to connect" in error(address=address)
        assert "it has had no worker for 20 s" in error()
    path = {"PATH": os.environ["PATH"]}
    worker = cluster.add_worker(env_python("dask"), path)
    assert "run `pip install 'xplainer'` where the workers run" in error()
    worker.kill(), worker.wait()
    cluster.add_worker(python, path, hidden=logs.parent)
    assert "workers must have the logdir at the same path" in error()


def test_the_scheduler_is_killed_midway(cluster, python, client, relay):
    stalled = s3.Relay(HUB)
    stalled.allowance = -1
    cluster.add_worker(python, variables(stalled))
    with ThreadPoolExecutor() as pool:
        message = pool.submit(client.error, "report", f"{URL}/job", "steps", "--scheduler", cluster.address)
        try:
            wait_for(lambda: stalled.requests, "a task to start", 300)
        finally:
            cluster.scheduler.kill()
        assert f"xplainer: Dask at {cluster.address}: " in message.result()
    stalled.cut()

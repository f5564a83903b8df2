"""A real Dask scheduler in this network, and workers that each have their own, with one link to this."""

import contextlib
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from support.checkout import env_python
from support.isolated import require_isolation
from support.servers import free_port, wait_for

HUB = "10.99.0.1"  # this network's address, as the workers see it


def _ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


def _await(process: subprocess.Popen[bytes], log: Path, words: str) -> None:
    wait_for(lambda: words in log.read_text() or process.poll() is not None, repr(words), 180)
    assert process.poll() is None, log.read_text()


@contextlib.contextmanager
def _process(command: list[str | Path], log: Path, **options: object) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as file, subprocess.Popen(command, stderr=file, cwd=log.parent, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Cluster(contextlib.ExitStack):
    """The scheduler's Python has no xplainer."""

    _links = 0

    def __init__(self, folder: Path) -> None:
        super().__init__()
        require_isolation()
        _ip(f"address replace {HUB}/32 dev lo")
        self._folder, port = folder, free_port()
        self.address = f"tcp://{HUB}:{port}"
        options = ["--host", HUB, "--port", str(port), "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        log = folder / "scheduler.log"
        self.scheduler = self.enter_context(_process([env_python("dask"), "-m", "dask", "scheduler", *options], log))
        _await(self.scheduler, log, "Scheduler at:")

    def add_worker(self, python: Path, env: Mapping[str, str], hidden: Path | None = None) -> subprocess.Popen[bytes]:
        """The folder `hidden` is empty for this worker."""
        Cluster._links += 1
        link, address = f"worker{self._links}", f"10.99.1.{self._links}"
        script = (
            f"echo; read _; ip link set lo up; ip address add {address} dev hub; ip link set hub up; "
            f'ip route add {HUB} dev hub; {f"mount -t tmpfs tmpfs {hidden};" if hidden else ""} exec "$@"'
        )
        options = ["--host", address, "--no-nanny", "--no-dashboard", "--nthreads", "1", "--local-directory", link]
        command = ["unshare", "--net", "--mount", "sh", "-ec", script, "sh", python, "-m", "dask", "worker"]
        log, pipes = self._folder / f"{link}.log", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        worker = self.enter_context(_process([*command, self.address, *options], log, env=env, bufsize=0, **pipes))
        worker.stdout.readline()
        _ip(f"link add {link} type veth peer name hub netns {worker.pid}")
        _ip(f"link set {link} up")
        _ip(f"route add {address} dev {link}")
        worker.stdin.write(b"\n")
        _await(worker, log, "Registered to:")
        return worker

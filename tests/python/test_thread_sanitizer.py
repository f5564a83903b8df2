"""The extension under ThreadSanitizer, which cannot follow the fork of a process that has threads."""

import subprocess
from pathlib import Path

from support.checkout import dev
from support.jobs import Jobs

JOB = """
    import asyncio, os, subprocess, sys, threading
    import xplainer

    async def serve(number):
        with xplainer.request(number), xplainer.span("work"):
            await asyncio.sleep(0)
            xplainer.mark("token")

    async def serve_some():
        await asyncio.gather(*map(serve, range(3)))

    def record(index):
        kinds = {"level": "L2"}, {"mode": "sample", "rate": 1000}, {"delay": 0.001, "duration": 0.01}, {"flight": 1}
        for turn in range(8):
            with xplainer.Profiler(f"other{index}", **kinds[(index + turn) % 4]), xplainer.step():
                asyncio.run(serve_some())
                if (index + turn) % 4 == 3:
                    assert xplainer.save_flight()

    with xplainer.Profiler("logs", level="L0"):
        threads = [threading.Thread(target=record, args=[index]) for index in range(3)]
        for thread in threads:
            thread.start()
        asking = [sys.argv[1], "capture", "--pid", str(os.getpid()), "--duration", "0.3", "--logdir", "asked"]
        subprocess.run(asking, env={}, check=True)
        for thread in threads:
            thread.join()
"""


def test_every_kind_of_capture_at_once_has_no_race(xplainer, tmp_path):
    jobs = Jobs(Path(dev("build", "threads")), tmp_path)
    runtime = subprocess.run(["cc", "-print-file-name=libtsan.so"], stdout=subprocess.PIPE, text=True, check=True)
    # glibc frees an ended thread's variables from another thread, under a lock that the sanitizer cannot see.
    (tmp_path / "unseen.txt").write_text("race:_dl_deallocate_tls\n")
    options = f"suppressions={tmp_path / 'unseen.txt'}"
    result = jobs.run(JOB, xplainer.path, LD_PRELOAD=runtime.stdout.strip(), TSAN_OPTIONS=options)
    assert "ThreadSanitizer" not in result.stderr and "Traceback" not in result.stderr
    assert xplainer.tuples(jobs.logs, "SELECT count(*) FROM events WHERE name = 'work'") == [(3 * 8 * 3,)]
    assert jobs.files("asked")

"""Captures from a real framework's profiler server, which listens on every interface and so gets a network of its own.

Arguments: the program, the logdir, the framework's Python, and the framework. Prints each case's status and reply.
"""

import contextlib
import json
import socket
import subprocess
import sys
from pathlib import Path

from bench import network
from support.program import Xplainer

JOBS = {
    "jax": """
import jax, sys, time
server = jax.profiler.start_server(int(sys.argv[1]))
work, step, x = jax.jit(lambda x: x @ x), jax.profiler.StepTraceAnnotation, jax.numpy.ones((64, 64))
""",
    "tensorflow": """
import tensorflow as tf, functools, sys, time
tf.profiler.experimental.server.start(int(sys.argv[1]))
work, x = tf.function(lambda x: x @ x), tf.ones((64, 64))
step = functools.partial(tf.profiler.experimental.Trace, _r=1)
""",
}
LOOP = """
work(x)
print(flush=True)
for number in range(10**6):
    with step("train", step_num=number):
        work(x)
        time.sleep(0.02)
"""

program, logdir, python, framework = sys.argv[1:]
network.isolate()
with contextlib.ExitStack() as stack:
    jobs = [
        stack.enter_context(subprocess.Popen([python, "-c", JOBS[framework] + LOOP, port], stdout=subprocess.PIPE))
        for port in ("9012", "9013")
    ]
    for job in jobs:
        stack.callback(job.kill)
        job.stdout.readline()
    # In this network, the machine's wildcard address reaches the jobs and is not loopback.
    server = stack.enter_context(Xplainer(Path(program)).view(Path(logdir), "--capture-from", "0.0.0.0:9013"))
    stack.enter_context(socket.socket()).bind(("127.0.0.1", 9014))
    cases = {
        "both": {"service_addr": "localhost:9012, grpc://127.0.0.1:9013", "duration": 1500, "delay": 100},
        "python": {"service_addr": "localhost:9012", "duration": 1000, "python_tracer_level": 1},
        "listed": {"service_addr": "0.0.0.0:9013", "duration": 1000},
        "unlisted": {"service_addr": "0.0.0.0:9012"},
        "half": {"service_addr": "localhost:9012,localhost:9014", "duration": 1000},
    }
    replies = {name: server.get("capture_profile", **parameters) for name, parameters in cases.items()}
    print(json.dumps({name: [reply.status, reply.json()] for name, reply in replies.items()}))

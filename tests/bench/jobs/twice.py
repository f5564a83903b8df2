"""usage: twice.py LOGDIR [SECONDS]. A PyTorch loop; with SECONDS, one op takes that much longer in each step."""

import sys
import time

import torch

import xplainer

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10))
optimizer, x = torch.optim.SGD(model.parameters(), 0.01), torch.rand(512, 256)
extra = float(sys.argv[2]) if sys.argv[2:] else 0


def step():
    with torch.profiler.record_function("augment"):
        end = time.perf_counter() + extra
        while time.perf_counter() < end:
            pass
    optimizer.zero_grad()
    model(x).square().mean().backward()
    optimizer.step()


for _ in range(20):
    step()
with xplainer.Profiler(sys.argv[1]):
    for i in range(60):
        with xplainer.step(i):
            step()

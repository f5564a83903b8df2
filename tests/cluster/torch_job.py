"""usage: torch_job.py FOLDER RANK

One of four ranks on loopback. Each capture is a run in FOLDER: `even`, `slowed` (rank 2 spends 80 ms a step in
`augment`) and `pipeline` (each rank is a stage that takes 20 ms).
"""

import os
import sys
import time

import torch
import torch.distributed as dist
from torch import nn

import xplainer

RANKS, STEPS = 4, 12


def train(folder: str, name: str, rank: int, extra: float) -> None:
    model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step() -> None:
        with xplainer.span("load"):
            time.sleep(0.04)
        with xplainer.span("augment"):
            time.sleep(extra if rank == 2 else 0)
        optimizer.zero_grad()
        model(torch.randn(8, 64)).sum().backward()
        optimizer.step()

    step()
    step()
    with xplainer.Profiler(f"{folder}/{name}"):
        dist.barrier()
        for i in range(STEPS):
            with xplainer.step(i):
                step()


def pass_along(folder: str, rank: int) -> None:
    values = torch.ones(32, 32)
    with xplainer.Profiler(f"{folder}/pipeline"):
        for i in range(3):
            dist.barrier()
            with xplainer.step(i):
                if rank > 0:
                    dist.recv(values, rank - 1)
                with xplainer.span("stage"):
                    time.sleep(0.02)
                    values = values @ values / 32
                if rank < RANKS - 1:
                    dist.send(values, rank + 1)


def main(folder: str, rank: int) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{folder}/rendezvous", rank=rank, world_size=RANKS)
    train(folder, "even", rank, 0)
    train(folder, "slowed", rank, 0.08)
    pass_along(folder, rank)
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

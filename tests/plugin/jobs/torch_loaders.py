"""Records a DataLoader with a known slow stage. Usage: torch_loaders.py LOGDIR PROFILER:WORKERS:SLOW_STAGE..."""

import sys
import time

import torch

import xplainer

SLOW = 0.04


class Pictures(torch.utils.data.Dataset):
    def __init__(self, slow: str) -> None:
        self.slow = slow

    def __len__(self) -> int:
        return 24

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(SLOW / 2 if self.slow == "dataset" else 0)
        if self.slow == "decode":
            with xplainer.span("decode"), torch.profiler.record_function("decode"):
                time.sleep(SLOW / 2)
        return torch.ones(64)

    def collate(self, samples: list[torch.Tensor]) -> list[list[float]]:
        time.sleep(SLOW if self.slow == "collate" else 0)
        # Handing a tensor over needs the worker to be scheduled again, which on a loaded machine is a wait of its own.
        return torch.stack(samples).tolist()


def train(workers: int, slow: str, after_step=lambda: None) -> None:
    model, data = torch.nn.Linear(64, 1), Pictures(slow)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    loader = torch.utils.data.DataLoader(
        data, 2, num_workers=workers, collate_fn=data.collate, multiprocessing_context="fork" if workers else None
    )
    for batch in loader:
        model(torch.tensor(batch)).sum().backward()
        time.sleep(5 * SLOW if slow == "model" else 0)
        optimizer.step()
        after_step()


torch.set_num_threads(1)
for case in sys.argv[2:]:
    profiler, workers, slow = case.split(":")
    logdir = f"{sys.argv[1]}/{profiler}_{workers}_{slow}"
    if profiler == "xplainer":
        with xplainer.Profiler(logdir):
            train(int(workers), slow)
    else:
        with torch.profiler.profile(
            schedule=torch.profiler.schedule(wait=0, warmup=2, active=8, repeat=1),
            on_trace_ready=torch.profiler.tensorboard_trace_handler(logdir),
            with_stack=profiler == "stacks",
        ) as session:
            train(int(workers), slow, session.step)

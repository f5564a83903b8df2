import gc
import itertools
import os
import time

import meter
import numpy as np
import torch
from torch import distributed, nn

X, Y = torch.rand(512, 512), torch.randint(10, [512])


class Trainer:
    def __init__(self, sizes=(512, 1024, 1024, 10)):
        layers = [[nn.Linear(*shape), nn.ReLU()] for shape in itertools.pairwise(sizes)]
        self.forward = self.model = nn.Sequential(*[layer for pair in layers for layer in pair][:-1])
        self.optimizer = torch.optim.SGD(self.model.parameters(), 0.01)

    def step(self, x=X, y=Y, before_update=lambda: None):
        self.optimizer.zero_grad()
        nn.functional.cross_entropy(self.forward(x), y).backward()
        before_update()
        self.optimizer.step()


class Storage(torch.utils.data.Dataset):
    def __len__(self):
        return 10_000

    def __getitem__(self, index):
        time.sleep(0.03)
        return X, Y


def no_workers(fixed):
    trainer, batches = Trainer(), iter(torch.utils.data.DataLoader(Storage(), batch_size=None, num_workers=3 * fixed))
    meter.run(lambda _: trainer.step(*next(batches)))


def row_by_row(fixed):
    def scale(x):
        return (x - x.mean(-1, keepdim=True)) / x.std(-1, keepdim=True)

    trainer = Trainer((512, 512, 10))
    meter.run(lambda _: trainer.step(scale(X) if fixed else torch.stack([scale(row) for row in X])))


def python_metric(fixed):
    trainer, values = Trainer(), np.random.rand(400_000)

    def step(_):
        trainer.step()
        return (values > 0.5).sum() if fixed else len([value for value in values if value > 0.5])

    meter.run(step)


def big_heap(fixed):
    """Each step makes enough lasting objects to set off collections, which walk a large index."""
    trainer, index, history = Trainer(), [{"tokens": [i]} for i in range(200_000)], []
    if fixed:
        gc.freeze()
        gc.set_threshold(1_000_000)

    def step(i):
        trainer.step()
        history.append([[index[i]] for _ in range(40_000)])

    meter.run(step, level="L2")


def new_shapes(fixed):
    trainer = Trainer()
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 1000
    trainer.forward = torch.compile(trainer.model, backend="eager", dynamic=fixed)
    meter.run(lambda i: trainer.step(X[: 500 - i], Y[: 500 - i]))


def same_conversion(fixed):
    trainer, table = Trainer(), torch.rand(32768, 512, dtype=torch.float64)
    table = table.float() if fixed else table
    meter.run(lambda _: trainer.step(table.float()[:512]))


def many_threads(fixed):
    cores = len(os.sched_getaffinity(0))
    torch.set_num_threads(cores if fixed else 32 * cores)
    trainer = Trainer()
    meter.run(lambda _: trainer.step())


def join_ranks():
    torch.set_num_threads(1)
    rank = int(os.environ["RANK"])
    distributed.init_process_group("gloo", f"file://{os.environ['MEETING']}", rank=rank, world_size=2)
    return rank


def slow_rank(fixed):
    rank, trainer = join_ranks(), Trainer((512, 512, 512, 10))
    trainer.forward = nn.parallel.DistributedDataParallel(trainer.model)

    def step(_):
        with torch.profiler.record_function("log"):
            time.sleep(0.025 if rank and not fixed else 0)
        trainer.step()

    meter.run(step)


def many_reductions(fixed):
    """The gradients are reduced one by one, after the backward pass."""
    join_ranks()
    trainer = Trainer((512, *[192] * 24, 10))

    def reduce():
        for weight in trainer.model.parameters():
            distributed.all_reduce(weight.grad)

    if fixed:
        trainer.forward = nn.parallel.DistributedDataParallel(trainer.model)
    meter.run(lambda _: trainer.step() if fixed else trainer.step(before_update=reduce))


meter.main(globals())

import itertools
import json
import tempfile
import time

import measuring
import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

torch.manual_seed(0)
HALF = {"device": "cuda", "dtype": torch.bfloat16}


def count_work(run):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        run()
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profiler.export_chrome_trace(file.name)
        with open(file.name) as text:  # noqa: PTH123
            events = json.load(text)["traceEvents"]
    kernels = [event["dur"] for event in events if event.get("cat") == "kernel"]
    copies = [event["args"]["bytes"] for event in events if event.get("cat") == "gpu_memcpy"]
    counts = {"kernels": len(kernels), "kernel_us": sum(kernels), "copies": len(copies), "copied_bytes": sum(copies)}
    return counts | {"gpu": torch.cuda.get_device_name(), "framework": f"PyTorch {torch.__version__}"}


def measure(step, **options):
    measuring.measure(step, torch.cuda.synchronize, count_work, **options)


def perceptron(width, depth):
    return nn.Sequential(*[layer for _ in range(depth) for layer in (nn.Linear(width, width), nn.ReLU())])


def trainer(model, forward=None, optimizer=None):
    optimizer = optimizer or torch.optim.SGD(model.parameters(), 1e-3)

    def step(batch):
        optimizer.zero_grad()
        loss = (forward or model)(batch).square().mean()
        loss.backward()
        optimizer.step()
        return loss

    return step


def large_job():
    """A step of a few large products, and its batch."""
    return trainer(perceptron(4096, 4).to(**HALF)), torch.randn(8192, 4096, **HALF)


def graphed(step):
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


# Pairs


def read_loss(fixed):
    """Reading each step's loss keeps the next batch from being prepared meanwhile."""
    train, batch = large_job()

    def step():
        time.sleep(0.003)
        loss = train(batch)
        return loss if fixed else loss.item()

    measure(step)


def pageable(fixed):
    train, batch = large_job()
    batch = batch.cpu().pin_memory() if fixed else batch.cpu()
    measure(lambda: train(batch.to("cuda", non_blocking=fixed)))


def float32(fixed):
    torch.set_float32_matmul_precision("high" if fixed else "highest")
    train, batch = trainer(perceptron(4096, 4).cuda()), torch.randn(4096, 4096, device="cuda")
    measure(lambda: train(batch))


def tiny_kernels(fixed):
    train, batch = trainer(perceptron(64, 12).cuda()), torch.randn(32, 64, device="cuda")
    measure(graphed(lambda: train(batch)) if fixed else lambda: train(batch))


class Storage(torch.utils.data.Dataset):
    def __len__(self):
        return 10_000

    def __getitem__(self, index):
        time.sleep(0.012)
        return torch.ones(64, 4096, dtype=torch.bfloat16)


def no_workers(fixed):
    batches = iter(torch.utils.data.DataLoader(Storage(), batch_size=None, num_workers=4 * fixed, pin_memory=True))
    train, _ = large_job()
    measure(lambda: train(next(batches).to("cuda", non_blocking=True).repeat(128, 1)), children=0)


def new_shapes(fixed):
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 1000
    model, batch = perceptron(4096, 4).to(**HALF), torch.randn(8192, 4096, **HALF)
    train, sizes = trainer(model, torch.compile(model, backend="eager", dynamic=fixed)), itertools.count(8184, -8)
    measure(lambda: train(batch[: next(sizes)]))


def python_metric(fixed):
    (train, batch), values = large_job(), np.random.rand(200_000)

    def step():
        train(batch)
        return (values > 0.5).sum() if fixed else len([value for value in values if value > 0.5])

    measure(step)


def graph_breaks(fixed):
    model, batch = perceptron(1024, 8).to(**HALF), torch.randn(1024, 1024, **HALF)

    def layer_pair(index, x):
        x = model[index + 1](model[index](x))
        if not fixed:
            torch._dynamo.graph_break()
        return x

    def forward(x):
        return layer_pair(14, layer_pair(12, layer_pair(10, layer_pair(8, first_half(x)))))

    def first_half(x):
        return layer_pair(6, layer_pair(4, layer_pair(2, layer_pair(0, x))))

    torch._dynamo.config.recompile_limit = 100
    train = trainer(model, torch.compile(forward, dynamic=False))
    measure(lambda: train(batch))


def optimizer_loop(fixed):
    """Adam updates one tensor at a time."""
    model, batch = perceptron(512, 12).cuda(), torch.randn(512, 512, device="cuda")
    optimizer = torch.optim.Adam(model.parameters(), **{"fused": True} if fixed else {"foreach": False})
    train = trainer(model, optimizer=optimizer)
    measure(lambda: train(batch))


def unfused(fixed):
    """A norm and an activation are written out, so each of their terms is a pass over memory."""
    model, batch = nn.Linear(1024, 1024).to(**HALF), torch.randn(131072, 1024, **HALF)

    def forward(x):
        x = model(x)
        x = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
        return 0.5 * x * (1 + torch.tanh(0.79788 * (x + 0.044715 * x**3)))

    train = trainer(model, torch.compile(forward) if fixed else forward)
    measure(lambda: train(batch))


def written_attention(fixed):
    model, batch = nn.Linear(1024, 3072).to(**HALF), torch.randn(8, 2048, 1024, **HALF)

    def forward(x):
        query, key, value = model(x).view(8, 2048, 3, 16, 64).permute(2, 0, 3, 1, 4)
        if fixed:
            return functional.scaled_dot_product_attention(query, key, value)
        return (query @ key.transpose(-1, -2) / 8).softmax(-1) @ value

    train = trainer(model, forward)
    measure(lambda: train(batch))


# Models


def measure_model(model, batch, **options):
    train = trainer(model, optimizer=torch.optim.AdamW(model.parameters(), fused=True))
    with FlopCounterMode(display=False) as counter:
        train(batch)
    facts = {"step_flops": counter.get_total_flops(), "parameters": sum(map(torch.numel, model.parameters()))}
    measure(lambda: train(batch), facts=facts, **options)


def encoder():
    layer = nn.TransformerEncoderLayer(2048, 16, 8192, dropout=0, activation="gelu", batch_first=True, norm_first=True)
    return nn.TransformerEncoder(layer, 2, enable_nested_tensor=False).to(**HALF), torch.randn(16, 1024, 2048, **HALF)


def transformer():
    measure_model(*encoder())


def short_window():
    """The collector has the GPU for two steps, then PyTorch's profiler, and then the collector again."""
    measure_model(*encoder(), skip=2, steps=2)


def convolutions():
    widths = itertools.pairwise([64, 128, 256, 512])
    blocks = [(nn.Conv2d(*pair, 3, padding=1), nn.BatchNorm2d(pair[1]), nn.ReLU(), nn.MaxPool2d(2)) for pair in widths]
    model = nn.Sequential(*itertools.chain(*blocks)).to(**HALF, memory_format=torch.channels_last)
    measure_model(model, torch.randn(256, 64, 64, 64, **HALF).to(memory_format=torch.channels_last))


measuring.main(globals())

"""Trains a small PyTorch model with steps, spans and ops in one run. Usage: pytorch_profile.py LOGDIR"""

import sys

import torch

import xplainer

model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batches = [torch.randn(64, 256) for _ in range(8)]

# Steps and spans are recorded throughout; PyTorch's ops in steps 2 to 4.
with xplainer.Profiler(sys.argv[1], skip=2, steps=3):
    for i, batch in enumerate(batches):
        with xplainer.step(i):
            with xplainer.span("forward", rows=len(batch)):
                loss = model(batch).square().mean()
            with xplainer.span("backward"):
                loss.backward()
            optimizer.step()
            optimizer.zero_grad()

"""usage: torch_flops.py FOLDER

Profiles one forward and backward pass of each case into FOLDER/CASE.pt.trace.json, and prints the FLOPs that PyTorch's
own counter finds in it, as JSON. Runs in the `pytorch` environment.
"""

import json
import sys

import torch
from torch import nn, profiler
from torch.nn import functional
from torch.utils import flop_counter


def tensor(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, requires_grad=True)


CASES = {
    "linear": lambda: nn.Linear(24, 10)(tensor(3, 5, 24)),
    "batched": lambda: torch.baddbmm(tensor(4, 5, 7), tensor(4, 5, 6), tensor(4, 6, 7)),
    "first_layer": lambda: nn.Conv2d(3, 8, 7, stride=2, padding=3)(torch.randn(2, 3, 33, 31)),
    "uneven": lambda: nn.Conv2d(4, 6, (3, 5), (2, 1), (0, 2), (2, 3))(tensor(2, 4, 20, 22)),
    "one_axis": lambda: nn.Conv1d(4, 6, 3, stride=3)(tensor(2, 4, 20)),
    "three_axes": lambda: nn.Conv3d(2, 3, 3, padding=1)(tensor(1, 2, 5, 6, 7)),
    "transposed": lambda: nn.ConvTranspose2d(4, 6, 3, stride=2, output_padding=1)(tensor(2, 4, 9, 8)),
    "grouped": lambda: nn.Conv2d(8, 12, 3, groups=4).requires_grad_(False)(tensor(2, 8, 9, 9)),
    "attention": lambda: functional.scaled_dot_product_attention(
        tensor(2, 4, 16, 8), tensor(2, 4, 24, 8), tensor(2, 4, 24, 8)
    ),
}

# The counter knows only the GPU's attention ops, whose arguments start as the CPU's do.
AS_ON_A_GPU = {
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: lambda q, k, v, *_, **__: flop_counter.sdpa_flop_count(
        q, k, v
    ),
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward: lambda g, q, k, v, *_, **__: (
        flop_counter.sdpa_backward_flop_count(g, q, k, v)
    ),
}

if __name__ == "__main__":
    counted = {}
    for name, case in CASES.items():
        with profiler.profile(record_shapes=True) as profile:
            case().sum().backward()
        profile.export_chrome_trace(f"{sys.argv[1]}/{name}.pt.trace.json")
        with flop_counter.FlopCounterMode(display=False, custom_mapping=AS_ON_A_GPU) as counter:
            case().sum().backward()
        counted[name] = counter.get_total_flops()
    print(json.dumps(counted))

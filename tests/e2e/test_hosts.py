"""The page inside other programs. The cases run with no network, since those programs look for updates."""

from pathlib import Path

import pytest

from support.checkout import dev
from support.isolated import run_isolated

pytestmark = pytest.mark.long


def test_vscode(request):
    dev("vsix")
    run_isolated(Path(__file__).with_name("cases_vscode.py"), request, "code-server", "jax", long=True)


def test_jupyter(request):
    run_isolated(Path(__file__).with_name("cases_jupyter.py"), request, "jupyter", "notebook", "tensorboard", long=True)

"""Remote logdirs. The cases are in cases_stores.py."""

from pathlib import Path

import pytest

from support.isolated import run_isolated

CASES = Path(__file__).with_name("cases_stores.py")


def test_stores(request):
    run_isolated(CASES, request, "s3", "seaweedfs")


@pytest.mark.long
def test_stores_at_length(request):
    run_isolated(CASES, request, "s3", "seaweedfs", "tensorboard", "pyarrow", "notebook", long=True)

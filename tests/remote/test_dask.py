"""The map step on Dask. The cases are in cases_dask.py."""

from pathlib import Path

import pytest

from support.isolated import run_isolated

CASES = Path(__file__).with_name("cases_dask.py")


@pytest.mark.long
def test_dask(request):
    run_isolated(CASES, request, "dask", "s3", "seaweedfs", "tensorboard", long=True)

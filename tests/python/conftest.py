from pathlib import Path

import pytest

from support.jobs import Jobs


@pytest.fixture
def jobs(build_dir: Path, tmp_path: Path) -> Jobs:
    return Jobs(build_dir, tmp_path)

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def double(build_dir: Path):
    """`double(12)` is the variables that give a process the double of that CUDA's libraries."""

    def variables(major: int = 12) -> dict[str, str]:
        root = build_dir / f"tests/gpu/cuda{major}"
        return {"LD_LIBRARY_PATH": str(root / "driver"), "CUDA_HOME": str(root)}

    return variables


@pytest.fixture(autouse=True, scope="session")
def _no_other_cupti():
    with pytest.MonkeyPatch.context() as patch:
        for name in "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH":
            patch.delenv(name, raising=False)
        yield

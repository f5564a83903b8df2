"""Finds the native program."""

from importlib import metadata
from pathlib import Path


def find_program() -> Path:
    """The `xplainer` that was installed with this package, whatever the PATH holds."""
    package = Path(__file__).parent
    files = [file for installed in metadata.distributions(name="xplainer") for file in installed.files or ()]
    recorded = [Path(file.locate()) for file in files if file.match("bin/xplainer")]
    # `pip install --target` moves the program after recording its place, and CMake records nothing.
    for path in (*recorded, package.parent / "bin/xplainer", package.parent.parent.parent.parent / "bin/xplainer"):
        if path.is_file():
            return path
    raise FileNotFoundError("the xplainer program is missing from this installation; install the package again")

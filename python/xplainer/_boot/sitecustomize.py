"""Loads xplainer into a program that does not import it. `xplainer capture` puts this folder first in PYTHONPATH.

Any Python that the command starts runs this file, however old, so it keeps to what they all understand.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _load_package():
    # type: () -> None
    """By its path, since its neighbours may have been installed for another Python."""
    from importlib import util

    spec = util.spec_from_file_location("xplainer", os.path.join(os.path.dirname(_FOLDER), "__init__.py"))
    assert spec and spec.loader
    module = sys.modules["xplainer"] = util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        for name in [name for name in sys.modules if name.split(".")[0] == "xplainer"]:
            del sys.modules[name]
        sys.stderr.write("xplainer: cannot record this Python's steps and ops: " + str(error) + "\n")


def _has_stable_abi():
    # type: () -> bool
    return sys.version_info >= (3, 10) and sys.implementation.name == "cpython" and "t" not in sys.abiflags


def _run_hidden_sitecustomize():
    # type: () -> None
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)
        sys.modules["_xplainer_sitecustomize"] = this  # Python 2 empties a module that nothing refers to


sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _FOLDER]
try:
    _run_hidden_sitecustomize()
finally:
    if _has_stable_abi() and "xplainer" not in sys.modules:
        _load_package()

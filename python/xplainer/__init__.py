"""A fast profiler for machine learning, with a TensorBoard plugin."""

import sys as _sys

__version__ = "0.1.0"
# KerasCallback is left out, or `import *` would need Keras; and open, or it would hide Python's own.
__all__ = ["Profiler", "mark", "request", "save_flight", "serving", "span", "step"]


def _is_imported_for_a_tool() -> bool:
    """Whether Python is only on its way to a private module, such as the TensorBoard plugin."""
    frame = _sys._getframe(1).f_back
    while frame and frame.f_code.co_filename.endswith(("._bootstrap>", "._bootstrap_external>", "runpy>", "/runpy.py")):
        module = str(frame.f_locals.get("mod_name") or frame.f_locals.get("name"))
        if module.startswith("xplainer._") and not module.startswith(("xplainer._job", "xplainer._native")):
            return True
        frame = frame.f_back
    return False


def __getattr__(name: str) -> object:
    if name == "KerasCallback":
        from xplainer._job.keras_callback import KerasCallback

        return KerasCallback
    if name == "open":
        from xplainer._run import open

        return open
    if name not in __all__:
        raise AttributeError(f"module 'xplainer' has no attribute {name!r}")
    from xplainer import _job

    return getattr(_job, name)


# Loading the collector makes this process a job: it listens for requests, and joins its ancestors' captures.
if not _is_imported_for_a_tool():
    from xplainer._job import Profiler, mark, request, save_flight, serving, span, step

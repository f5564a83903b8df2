from xplainer._job import Profiler, mark, request, save_flight, serving, span, step
from xplainer._job.keras_callback import KerasCallback
from xplainer._run import open as open

__all__ = ["KerasCallback", "Profiler", "mark", "request", "save_flight", "serving", "span", "step"]
__version__: str

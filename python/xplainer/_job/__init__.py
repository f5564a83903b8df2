"""What runs inside the user's job. Importing it loads the collector."""

from xplainer._job import observer
from xplainer._job.profiler import Profiler, save_flight
from xplainer._job.requests import mark, request, serving
from xplainer._native import span, step

__all__ = ["Profiler", "mark", "request", "save_flight", "serving", "span", "step"]

observer.install()

"""Adds xplainer's system counters to JAX's own captures. JAX imports this when it sets up its backends."""

import ctypes
import logging
from pathlib import Path

_CAPSULE_NAME = b"pjrt_c_api"  # the capsule keeps a pointer to it


def initialize() -> None:
    try:
        from jax._src.lib import _profiler

        find_api = ctypes.CDLL(str(Path(__file__).with_name("libxplainer_jax_hook.so"))).xp_jax_plugin
        find_api.restype = ctypes.c_void_p
        signature = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        make_capsule = signature(("PyCapsule_New", ctypes.pythonapi))
        _profiler.register_plugin_profiler(make_capsule(find_api(), _CAPSULE_NAME, None))
    except Exception:  # the interface is private to JAX, which does well without our counters
        logging.getLogger(__name__).debug("cannot join JAX's captures", exc_info=True)

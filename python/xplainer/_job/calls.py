"""Has the interpreter report calls and garbage collections to the extension."""

import gc
import sys
import threading

from xplainer import _native

_TOOL_IDS = 4, 3  # of sys.monitoring's, those with no appointed use
_OWN_FOLDER = __file__.removesuffix("_job/calls.py")
_tracing = False


def trace_collections(wanted: bool) -> None:
    if wanted and _native.on_collection not in gc.callbacks:
        gc.callbacks.append(_native.on_collection)
    elif not wanted and _native.on_collection in gc.callbacks:
        gc.callbacks.remove(_native.on_collection)


def trace_calls(wanted: bool) -> None:
    global _tracing
    if wanted != _tracing:
        _tracing = wanted
        _native.reset_calls(_OWN_FOLDER)
        (_start if wanted else _stop)()


def _warn_of_rival() -> None:
    _native.warn(_native.XP_SOURCE_PYTHON, "another tool is tracing Python's calls, so they are not recorded")


if sys.version_info >= (3, 12):

    def _start() -> None:
        monitoring, events = sys.monitoring, sys.monitoring.events
        tool = next((tool for tool in _TOOL_IDS if monitoring.get_tool(tool) is None), None)
        if tool is None:
            _warn_of_rival()
            return
        monitoring.use_tool_id(tool, "xplainer")
        callbacks = dict.fromkeys((events.PY_START, events.PY_RESUME, events.PY_THROW), _native.on_enter)
        callbacks |= dict.fromkeys((events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND), _native.on_leave)
        for event, callback in callbacks.items():
            monitoring.register_callback(tool, event, callback)
        monitoring.set_events(tool, sum(callbacks))

    def _stop() -> None:
        for tool in _TOOL_IDS:
            if sys.monitoring.get_tool(tool) == "xplainer":
                sys.monitoring.set_events(tool, 0)
                sys.monitoring.free_tool_id(tool)

else:

    def _start() -> None:
        """Reaches this thread, the main one and those yet to start. Older Pythons have no way into the others."""
        if threading.getprofile() is None:
            threading.setprofile(_native.on_profile_event)
        _start_in_this_thread()
        _native.call_in_main_thread(_start_in_this_thread)

    def _start_in_this_thread() -> None:
        if sys.getprofile() not in (None, _native.on_profile_event):
            _warn_of_rival()
        elif _tracing:
            sys.setprofile(_native.on_profile_event)

    def _stop() -> None:
        if threading.getprofile() is _native.on_profile_event:
            threading.setprofile(None)

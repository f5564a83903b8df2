"""The hook that adds our counters to JAX's own captures."""

import subprocess

import pytest

from support import xspace
from support.checkout import ROOT, env_prefix

MIB = 2**20


def test_each_capture_gets_counters_on_jaxs_clock(jobs, xprof):
    job = """
        import mmap, os, sys, time
        import jax

        for name in "first", "second":
            with jax.profiler.trace(name):
                time.sleep(0.1)
                with jax.profiler.TraceAnnotation("hold"), mmap.mmap(-1, 2**27, mmap.MAP_PRIVATE | mmap.MAP_POPULATE):
                    time.sleep(0.3)
                time.sleep(0.1)
        os.environ["XPLAINER_HOOKS"] = "0"
        with jax.profiler.trace("off"), jax.profiler.TraceAnnotation("hold"):
            pass
        assert "xplainer" not in sys.modules
        jax.profiler.start_trace("never_stopped")
    """
    assert "PLUGIN_Profiler" not in jobs.run(job, envs=("jax",)).stderr
    for name in "first", "second":
        (file,) = jobs.files(name, "*.xplane.pb")
        space = xspace.read(file)
        (hold,), memory = space.events("hold"), space.counters()["Process memory"]
        high = [sample for sample in memory if sample.stats["bytes"] > memory[0].stats["bytes"] + 64 * MIB]
        assert hold.start_ps < high[0].start_ps and high[-1].start_ps < hold.end_ps
    shown = xprof(file, "trace_viewer@")["trace_viewer@"]["traceEvents"]
    assert "Process CPU" in {event["name"] for event in shown if event["ph"] == "C"}
    off = xspace.read(*jobs.files("off", "*.xplane.pb"))
    assert off.events("hold") and off.counters() == {}


@pytest.mark.long
def test_the_stock_keras_callback_gets_counters(jobs):
    job = """
        import keras, numpy as np

        model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        callback = keras.callbacks.TensorBoard("logs", profile_batch=(2, 4))
        model.fit(np.ones((64, 8)), np.ones((64, 1)), batch_size=8, callbacks=[callback], verbose=0)
    """
    jobs.run(job, envs=("jax", "tensorflow"), KERAS_BACKEND="jax")
    (file,) = jobs.logs.rglob("*.xplane.pb")
    assert "Process memory" in xspace.read(file).counters()


def test_the_declared_layout_is_pjrts(tmp_path):
    (include,) = env_prefix("tensorflow").glob("lib/*/site-packages/tensorflow/include")
    calls = {("xp_pjrt_call", f"PLUGIN_Profiler_{call}_Args"): {"profiler": "profiler"} for call in ("Start", "Stop")}
    members = calls | {
        ("xp_pjrt_api", "PJRT_Api"): {"extensions": "extension_start"},
        ("xp_pjrt_extension", "PJRT_Profiler_Extension"): {"type": "base.type", "functions": "profiler_api"},
        ("xp_pjrt_creation", "PLUGIN_Profiler_Create_Args"): {"profiler": "profiler"},
        ("xp_pjrt_collection", "PLUGIN_Profiler_CollectData_Args"): {
            "bytes": "buffer",
            "byte_count": "buffer_size_in_bytes",
        },
        ("xp_pjrt_functions", "PLUGIN_Profiler_Api"): {"collect": "collect_data"}
        | {name: name for name in ("create", "destroy", "start", "stop")},
    }
    lines = [
        '#include "xla/pjrt/c/pjrt_c_api_profiler_extension.h"',
        '#include "collectors/hooks/jax_abi.h"',
        "static_assert(int(XP_PJRT_PROFILER_EXTENSION) == PJRT_Extension_Type_Profiler);",
    ]
    for (ours, theirs), names in members.items():
        lines += [f"static_assert(offsetof({ours}, {a}) == offsetof({theirs}, {b}));" for a, b in names.items()]
    source = tmp_path / "layout.cc"
    source.write_text("\n".join(lines))
    subprocess.run(["c++", "-fsyntax-only", f"-I{include}", f"-I{ROOT}", source], check=True)

import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import variorum
from variorum.models import Uniform
from variorum.runtime import compiling, trace_store
from variorum.runtime.cache_folder import CacheFolder


class Mine(Uniform):
    pass


@pytest.fixture
def new_process(tmp_path, monkeypatch):
    """Makes a compiled function that has nothing in memory, and lists the times it is traced."""
    monkeypatch.setattr(compiling, "_cache", CacheFolder(tmp_path))
    traced = []

    def scaled(model, values, power=1):
        traced.append(power)
        return {"model": model, "values": model.alpha * values**power, "more": [None, (values,)]}

    scaled.__module__ = "variorum.pretended"
    return lambda: compiling.compiled(scaled, static=["power"]), traced


def test_a_later_process_does_not_trace_again(new_process):
    make, traced = new_process
    for alpha in (0.5, 0.25):
        result = make()(Uniform(alpha), np.arange(3.0), power=2)
        assert (type(result["model"]), result["model"].alpha, result["more"][0]) == (Uniform, alpha, None)
        np.testing.assert_allclose(result["values"], alpha * np.array([0, 1, 4]))
    assert traced == [2]


def test_other_settings_shapes_precision_and_source_are_traced_anew(new_process, monkeypatch):
    make, traced = new_process
    make()(Uniform(), np.ones(3))
    make()(Uniform(), np.ones(3), 3)
    make()(Uniform(), np.ones(4))
    with jax.enable_x64():
        assert make()(Uniform(), np.ones(3))["values"].dtype == np.float64
    monkeypatch.setattr(trace_store, "_code_version", lambda: ("edited",))
    make()(Uniform(), np.ones(3))
    assert traced == [1, 3, 1, 1, 1]


def test_a_users_model_or_function_is_never_kept(new_process, tmp_path):
    make, traced = new_process
    assert compiling.compiled(lambda number: number + 1)(1) == 2
    for _ in range(2):
        assert make()(Mine(0.5), np.ones(1))["values"] == 0.5
    assert len(traced) == 2
    assert not list(tmp_path.iterdir())


def test_a_damaged_file_is_made_anew(new_process, tmp_path):
    make, traced = new_process
    make()(Uniform(0.5), np.ones(1))
    (kept,) = tmp_path.iterdir()
    kept.write_bytes(kept.read_bytes()[:200])
    for _ in range(2):
        assert make()(Uniform(0.5), np.ones(1))["values"] == 0.5
    assert len(traced) == 2


def test_a_library_upgraded_under_the_process_stops_the_keeping(new_process, tmp_path, monkeypatch):
    monkeypatch.setattr(np, "__version__", "0.1")
    assert new_process[0]()(Uniform(0.5), np.ones(1))["values"] == 0.5
    assert not list(tmp_path.iterdir())


def test_an_unknown_compiler_option_costs_only_speed(monkeypatch):
    monkeypatch.setitem(compiling._LOOP_OPTIONS, "xla_cpu_no_such_option", True)
    monkeypatch.setitem(compiling._LOOP_OPTIONS, "xla_cpu_scheduler_type", "NO_SUCH_VALUE")
    doubled = compiling.compiled(lambda state: 2 * state, donate="state")
    with pytest.warns(UserWarning, match="refuses the option"):
        assert doubled(doubled(jax.numpy.ones(2))).tolist() == [4, 4]


def printed_by(program, folder, *arguments, **environment):
    """What a new process prints, with warnings as errors and its cache under `folder`."""
    settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache")} | environment
    command = [sys.executable, "-W", "error::UserWarning", "-c", program, *map(str, arguments)]
    return subprocess.check_output(command, env=settings, text=True).split()


def test_a_prior_has_one_program_whatever_the_hash_seed_and_damaged_files_heal(tmp_path):
    program = """
import sys, jax, variorum
from numpyro.distributions import Beta
from variorum.models.copying import parameters
from variorum.runtime.compiling import compiled

variorum.compile_cache.enable()
events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
for count in sys.argv[1:]:
    print(compiled(parameters.starting_point)(variorum.models.Uniform(Beta(1.0, float(count))))["alpha"])
print(events.count("/jax/compilation_cache/cache_misses"))
"""

    def run(hash_seed, *counts):
        *starts, misses = printed_by(program, tmp_path, *counts, PYTHONHASHSEED=hash_seed)
        assert list(map(float, starts)) == pytest.approx(-np.log(counts), abs=1e-5)
        return int(misses), {path: path.stat().st_ino for path in tmp_path.glob("cache/*/*")}

    misses, files = run("1", 10, 20)
    for path in files:
        path.write_bytes(path.read_bytes()[:100])
    misses_again, healed = run("2", 10, 20)
    assert (misses_again, set(healed)) == (misses, set(files))
    assert misses >= 2
    assert run("3", 20, 10) == (0, healed)


def test_source_edited_under_a_running_process_leaves_no_old_code_behind(tmp_path):
    package = shutil.copytree(Path(variorum.__file__).parent, tmp_path / "variorum")
    (package / "probe.py").write_text("def step(number):\n    return number + 1\n")
    program = """
import pathlib, sys
sys.path[0] = sys.argv[1]
from variorum import compile_cache, probe
from variorum.runtime.compiling import compiled

compile_cache.enable()
if (path := pathlib.Path(probe.__file__)).read_text().endswith("+ 1\\n"):
    path.write_text(path.read_text().replace("+ 1", "+ 100"))
print(compiled(probe.step)(0))
"""
    assert [printed_by(program, tmp_path, tmp_path) for _ in range(2)] == [["1"], ["100"]]


def test_workers_keep_code_only_if_the_caller_does(tmp_path):
    program = """
from variorum.runtime import compiling
from variorum.runtime.workers import parallel_map

print(*parallel_map(lambda _: compiling.is_enabled(), "ab", jobs=2))
compiling.enable()
print(*parallel_map(lambda _: compiling.is_enabled(), "ab", jobs=2))
"""
    assert printed_by(program, tmp_path) == ["False", "False", "True", "True"]

import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from variorum.models import Uniform
from variorum.runtime import compiling, trace_store


class Mine(Uniform):
    pass


@pytest.fixture
def new_process(tmp_path, monkeypatch):
    """Makes a compiled function that has nothing in memory, and lists the times it is traced."""
    monkeypatch.setattr(compiling, "_traces", tmp_path)
    traced = []

    def scaled(model, values, power=1):
        traced.append(power)
        return {"model": model, "values": model.alpha * values**power}

    return lambda: compiling.compiled(scaled, static=["power"]), traced


def test_a_later_process_does_not_trace_again(new_process):
    make, traced = new_process
    for alpha in (0.5, 0.25):
        result = make()(Uniform(alpha), np.arange(3.0), power=2)
        assert result["model"].alpha == alpha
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


def test_a_users_model_is_never_kept(new_process, tmp_path):
    make, traced = new_process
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


def test_a_prior_has_one_trace_whatever_the_hash_seed_and_another_prior_its_own(tmp_path):
    program = (
        "import sys, variorum; from numpyro.distributions import Beta;"
        "from variorum.models.copying import parameters;"
        "variorum.compile_cache.enable(); model = variorum.models.Uniform(Beta(1.0, float(sys.argv[1])));"
        "print(variorum.runtime.compiling.compiled(parameters.starting_point)(model)['alpha'])"
    )
    for hash_seed, count in (("1", 10), ("2", 10), ("3", 20)):
        settings = os.environ | {"PYTHONHASHSEED": hash_seed, "JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
        printed = subprocess.check_output([sys.executable, "-c", program, str(count)], env=settings)
        assert float(printed) == pytest.approx(-np.log(count), abs=1e-5)
    assert len(list((tmp_path / "traces").iterdir())) == 2

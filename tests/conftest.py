import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# On inputs as small as the tests', compiling takes longer than running.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true"
)

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")
# Even when derandomized, Hypothesis draws on the literals of whichever modules earlier tests imported.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session")
def data():
    """The folder of real traditions, collations and editions."""
    folder = os.environ.get("VARIORUM_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("VARIORUM_DATA does not name the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def quick_compiling():
    """On tiny inputs, optimising the compiled code takes far longer than running it."""
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def compilations():
    """A list that gains an entry whenever JAX needs new compiled code."""
    import jax.monitoring

    events = []

    def record(event, duration, **details):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            events.append(details)

    jax.monitoring.register_event_duration_secs_listener(record)
    yield events
    jax.monitoring.unregister_event_duration_listener(record)


def pytest_collection_modifyitems(items):
    """The manual's pages are the longest tests. Left to the end, they would keep one worker idle."""
    items.sort(key=lambda item: "python_runs" not in item.name)

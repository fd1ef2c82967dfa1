import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest

# Tests keep their compiled programs apart from the user's. Subprocesses inherit this.
os.environ.setdefault(
    "JAX_COMPILATION_CACHE_DIR", str(Path(tempfile.gettempdir()) / "jaxgear-test-cache")
)
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
os.environ.setdefault("JAX_NUMPY_RANK_PROMOTION", "raise")


def pytest_configure():
    import jax

    # Several devices in this process, so that sharding is always exercised; one in subprocesses.
    jax.config.update("jax_num_cpu_devices", 4)


@pytest.fixture(scope="module")
def one_device():
    """Trace the code that a process with a single CPU device gets. Nothing may be sharded."""
    import jax

    jax.clear_caches()
    with mock.patch("jax.device_count", return_value=1):
        yield
    jax.clear_caches()


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds the public data sets."""
    folder = os.environ.get("JAXGEAR_DATA")
    if not folder:
        pytest.skip("needs real recordings: set JAXGEAR_DATA")
    return Path(folder).resolve()

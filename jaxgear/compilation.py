"""Keeps compiled programs between processes."""

import jax
import platformdirs


def enable_cache() -> None:
    """Cache every compiled program in the user's cache folder, unless they chose a folder."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = platformdirs.user_cache_path("jaxgear") / "compiled"
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)

"""Rowen's use of Prefect. Only this package imports it, so that it always starts isolated."""

import sys

from rowen.engine.isolation import isolated

# A program that has imported Prefect already, such as a deployment's run, keeps its settings.
if "prefect" not in sys.modules:
    with isolated():
        import prefect.main  # noqa: F401

from rowen.engine.direct import bypass_proxies

bypass_proxies()

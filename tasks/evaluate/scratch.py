"""A harvest that starts from nothing and leaves the user's findings alone."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from rowen.home import Home
from rowen.register.evaluation import model_calls
from rowen.register.runs import record_calls
from rowen.register.store import Register


@contextmanager
def scratch_home(home: Home) -> Iterator[Home]:
    """An empty home with the user's settings. What it spends is recorded in the user's register."""
    with tempfile.TemporaryDirectory(prefix="rowen-eval-") as folder:
        scratch = Home(folder)
        if home.config.exists():
            shutil.copyfile(home.config, scratch.config)
        try:
            yield scratch
        finally:
            with Register(scratch).read() as db:
                calls = model_calls(db)
            if calls:
                with Register(home).commit() as db:
                    record_calls(db, calls)

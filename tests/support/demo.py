"""The demo's home, played once for all the tests that only read it."""

import os
import shutil

from filelock import FileLock

from rowen.demo.story import play_sample
from rowen.home import Home


def played(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    # The workers of a run each have a folder in the run's own.
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder, finished = base / "played-demo", base / "played-demo.finished"
    with FileLock(base / "played-demo.lock"):
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            play_sample(Home(folder))
            finished.touch()
    return folder


def copy_demo(tmp_path_factory, folder):
    shutil.copytree(played(tmp_path_factory), folder, dirs_exist_ok=True)

"""The demo's home, played once for all the tests that only read it."""

import shutil
from functools import cache

from rowen.demo.story import play_sample
from rowen.home import Home


def played(tmp_path_factory):
    return play_in(tmp_path_factory.getbasetemp() / "played-demo")


@cache
def play_in(folder):
    play_sample(Home(folder))
    return folder


def copy_demo(tmp_path_factory, folder):
    shutil.copytree(played(tmp_path_factory), folder, dirs_exist_ok=True)

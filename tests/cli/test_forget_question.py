"""What `rowen forget` says before it deletes."""

import subprocess
import sys

import click

from tests.support.transcripts import Transcript


def test_the_project_that_a_subfolder_means_is_named(rowen, tmp_path, monkeypatch):
    shop = tmp_path.resolve() / "shop"
    subprocess.run(["git", "init", "-q", shop], check=True)
    subprocess.run(["git", "remote", "add", "origin", "https://example.org/shop"], cwd=shop)
    (shop / "web").mkdir()
    Transcript(tmp_path, "s1", str(shop)).prompt("Hello.")
    rowen("harvest", tmp_path)
    forget, named = ("forget", "--project", shop / "web"), "the project example.org/shop"
    assert named in rowen(*forget, "--dry-run").out
    assert named in rowen(*forget, "--dry-run", "--json").err
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(click, "getchar", lambda: "n")
    assert f"{named} for good?" in rowen(*forget).err

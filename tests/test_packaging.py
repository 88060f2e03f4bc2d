"""Rowen as it is installed, away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
MAPPED = ("cli", "data", "flows", "schemas", "tasks")
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet")
OFFLINE = ("--no-deps", "--no-build-isolation", "--no-index")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The source as a repo of its own, without the links that Windows would not check out."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("rowen", *MAPPED):
        skipped = shutil.ignore_patterns("__pycache__", *(MAPPED if name == "rowen" else ()))
        shutil.copytree(ROOT / name, folder / name, ignore=skipped)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for command in (("init", "-q"), ("add", "."), (*author, "commit", "-qm", "Source")):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, clone], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_module_and_data_file_in_one_package(clone, wheel):
    tracked = subprocess.check_output(["git", "ls-files"], cwd=clone, text=True).split()
    wanted = {f"rowen/{name.removeprefix('rowen/')}" for name in tracked if "/" in name}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name} == wanted


def install(source, folder):
    command = [*PIP, "install", *OFFLINE, "--no-compile", "--target", folder, source]
    subprocess.run(command, check=True)


def test_an_install_from_git_has_the_same_package_as_the_wheel(clone, wheel, tmp_path):
    install(f"git+{clone.as_uri()}", tmp_path)
    files = (path for path in (tmp_path / "rowen").rglob("*") if path.is_file())
    installed = {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in files}
    with zipfile.ZipFile(wheel) as archive:
        names = (name for name in archive.namelist() if "dist-info" not in name)
        assert installed == {name: archive.read(name) for name in names}


def test_the_demo_runs_in_a_folder_with_its_own_tasks_py(wheel, user_home, tmp_path):
    install(wheel, tmp_path)
    for name in MAPPED:
        (user_home / f"{name}.py").write_text("raise SystemExit('not a module of Rowen')")
    demo = """import sys
from rowen.cli.main import main
code = main(["demo"])
print(*{module.__file__ for name, module in sys.modules.items() if name.startswith("rowen.")})
sys.exit(code)"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", demo], env=environment, text=True)
    assert "THE REGISTER" in output
    assert str(ROOT) not in output

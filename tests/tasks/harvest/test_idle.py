"""What a harvest with nothing new imports, and what it must notice all the same."""

import subprocess
import sys

from rowen.agents.folders import built_in_folders
from rowen.agents.registry import usual_folders
from rowen.schemas.harvest import Options
from rowen.tasks.harvest.idle import IdleShortcut


def test_it_imports_no_reader():
    modules = "rowen.cli.harvest, rowen.flows.start, rowen.agents.installed"
    probe = f"import sys, {modules}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert not [one for one in imported if one.endswith((".reader", ".adapter", ".secrets"))]


def test_it_looks_where_the_readers_do(user_home):
    assert sorted(built_in_folders()) == sorted(usual_folders())


def test_it_notices_opencodes_log_and_specstorys_files(home, user_home, tmp_path):
    store = user_home / ".local/share/opencode/opencode.db"
    history = tmp_path / "shop/.specstory/history"
    for folder in (store.parent, history):
        folder.mkdir(parents=True)
    store.write_text("Rows.")
    options = Options(home=home.path)
    IdleShortcut(options).note([], [str(history)])

    def is_noticed(path, text):
        IdleShortcut(options).note([], [str(history)])
        path.write_text(text)
        return IdleShortcut(options).summary() is None

    log = store.with_name("opencode.db-wal")
    assert not is_noticed(log, "")
    assert is_noticed(log, "A row.")
    assert is_noticed(history / "chat.md", "Hello.")

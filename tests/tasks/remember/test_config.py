import pytest

from rowen.errors import RowenError
from rowen.tasks.remember.config import PLATFORM_HOST, load_config


def test_the_repositorys_file_is_read_but_cannot_move_the_host(user_home, monkeypatch):
    (user_home / ".git").mkdir()
    (user_home / "src").mkdir()
    lines = ['export V3_MEM0_USER_ID="filed"', "V3_MEM0_ENV=dev", "V3_MEM0_HOST=http://x.invalid"]
    (user_home / ".env.executive").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    monkeypatch.chdir(user_home / "src")
    monkeypatch.setenv("V3_MEM0_ENV", "test")
    config = load_config()
    assert (config.user_id, config.env, config.host) == ("filed", "test", PLATFORM_HOST)


def test_polling_never_passes_a_minute(monkeypatch):
    assert load_config().poll_seconds == 60
    monkeypatch.setenv("V3_MEM0_POLL_SECONDS", "600")
    assert load_config().poll_seconds == 60


@pytest.mark.parametrize(
    ("name", "value"),
    [("V3_MEM0_HOST", "mem0"), ("V3_MEM0_TOP_K", "ten"), ("V3_MEM0_API_KEY", "“m0-pasted”")],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(RowenError, match=name):
        load_config()

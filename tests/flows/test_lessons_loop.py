"""A draft of `rowen lessons` is checked against today, and reaches the agent once accepted."""

import json

from tests.support.lessons import HOOK, PASSAGE, Checkout, Judge
from tests.support.telling import next_request

WRITTEN = "Start every job through the shell."


def test_drafts_are_checked_and_suggested_and_only_an_accepted_one_is_told(
    rowen, model, query, tmp_path
):
    checkout = Checkout(tmp_path / "shop")
    files = {"src/job.py": "run(line, shell=True)\n", "load.sh": "cat list.txt\n"}
    checkout.commit("Start", files | {"list.txt": "a\n\n", "CLAUDE.md": f"{WRITTEN}\n"})
    checkout.commit("Fix jobs: avoid the shell", {"src/job.py": "run(words)\n"})
    checkout.commit("fix: no blank lines, which load.sh trips on", {"list.txt": "a\n"})
    checkout.commit("fix: flush before renaming")
    checkout.commit("Tidy", {"load.sh": "grep . list.txt\n"})
    judge = Judge(causes={"shell": {"detection": "regex"}}, drafts={"shell": {"hook": HOOK}})

    def script(asked):
        reply = judge(asked)
        if asked.reply_type != "DraftReply":
            return reply
        if reply["title"].startswith("No blank") and "+grep . list.txt" in asked.text:
            return reply | {"rule": "", "no_rule_reason": "load.sh now skips them."}
        quote = WRITTEN if PASSAGE.search(asked.text) and reply["hook"] else "Never flush a file."
        return reply | {"conflict": {"passage": 1, "quote": quote}}

    model.script = script
    command = "lessons", "--project", checkout.path, "--model", model.spec

    body = json.loads(rowen(*command, "--dry-run", "--json").out)["proposal"]["body"]
    assert body.count("Conflicts with") == 1 and f"`CLAUDE.md`: `{WRITTEN}`" in body
    assert query("SELECT count(*) FROM findings") == [(0,)]

    printed = rowen(*command, "--no-pr").out
    assert "NOT A LESSON: load.sh now skips them." in printed and "2 drafts" in printed
    assert f'Conflicts with CLAUDE.md: "{WRITTEN}"' in printed
    assert HOOK["pattern"] in printed and "Backtest: catches the faulty change" in printed
    [(shell, is_on)] = query("SELECT finding_id, enabled FROM guards")
    [flush] = {each for (each,) in query("SELECT finding_id FROM suggestions")} - {shell}
    assert f"Suggestion: {shell}" in printed and not is_on
    assert query("SELECT count(*) FROM advice") == [(0,)]

    assert rowen("promote", flush).code == 0
    checkout.git("branch", "-D", *checkout.harvest_branches())
    again = json.loads(rowen(*command, "--no-pr", "--from-register", "--json").out)
    assert {signal["source"] for signal in again["signals"]} == {"commit"}
    assert set(again["suggestions"].values()) == {shell, flush}

    told = next_request(checkout.path)
    assert "Always flush before renaming." in told and "Always avoid the shell" not in told

"""What the detectors make of invented sessions."""

import pytest

from tests.support.lineages import detected, read_lineage
from tests.support.transcripts import Transcript

RULE = "Never edit the generated client."


@pytest.fixture
def session(tmp_path):
    edit = {"file_path": "/srv/shop/cart.py"}
    return Transcript(tmp_path).prompt("Add a cart.").call("Edit", edit).reply("It is done.")


def causes(session, class_):
    return [candidate.cause for candidate in detected(session, class_)]


@pytest.mark.parametrize(
    ("text", "is_correction"),
    [
        ("No, that's wrong. You changed the public API.", True),
        ("Thanks. Now add a checkout page.", False),
        ("It still crashes with the same error.", True),
        ("What does this function return?", False),
        ("Why did you delete the tests?", True),
        ("Hmm, I meant the footer, it isn't in the header.", True),
        ("Let's commit this, but squash it first.", False),
        ("還是不行，沒有解決", True),
        ("No problem, go ahead.", False),
        ("不对，你为什么删掉了测试", True),
    ],
)
def test_corrections_are_told_from_other_turns(session, text, is_correction):
    session.prompt(text).call("Edit", {"file_path": "other.py"}).reply("Done.")
    quotes = [candidate.quote for candidate in detected(session, "correction")]
    assert quotes == ([text] if is_correction else [])


def test_feedback_on_a_rejected_call_names_the_call(session):
    session.rejection("git push --force", "No, rebase it first.")
    [correction] = detected(session, "correction")
    assert "git push --force" in correction.wording.why


@pytest.mark.parametrize(
    ("text", "is_standing"),
    [
        ("No. From now on, keep dates in UTC.", True),
        ("This is the third time you left debug prints in.", True),
        ("No, rebase it first.", False),
    ],
)
def test_only_a_rule_or_a_repeat_is_standing(session, text, is_standing):
    [correction] = detected(session.prompt(text), "correction")
    assert correction.standing == is_standing


@pytest.mark.parametrize(
    ("other", "is_same"), [("Don't use npm, use pnpm.", True), ("No, use npm, not pnpm.", False)]
)
def test_rewordings_share_a_cause_and_the_opposite_does_not(session, other, is_same):
    session.prompt("No, use pnpm, not npm.").reply("Done.").prompt(other).reply("Done.")
    first, second = causes(session, "correction")
    assert (first == second) == is_same


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest", "Exit code 1\nFAILED test_cart.py - KeyError: not found"),
        ("grep -r cart src", "Exit code 1"),
    ],
)
def test_a_failing_test_or_an_empty_search_is_no_friction(session, command, output):
    assert causes(session.shell(command, output, True), "friction") == []


def test_a_diagnostic_under_exit_0_is_friction(session):
    session.shell("jq . a.json | head", "bash: jq: command not found")
    assert causes(session, "friction") == ["missing-program:jq"]


@pytest.mark.parametrize("edits_between", [False, True])
def test_a_retry_loop_is_one_with_no_change_in_between(session, edits_between):
    for _ in range(3):
        session.shell("make test", "Exit code 2\n--- FAIL: TestCart", True)
        if edits_between:
            session.call("Edit", {"file_path": "cart.go"})
    assert causes(session, "friction") == ([] if edits_between else ["retry-loop:make test"])


def test_a_grind_with_no_transcript_is_judged_from_the_parent(session):
    effort = {"toolUseResult": {"agentId": "a1", "totalToolUseCount": 60}}
    session.call("Task", {"prompt": "Find the leak."}, "I could not find it.", **effort)
    [grind] = detected(session, "subagent-grind")
    assert "seen only from the parent" in grind.wording.why


def test_a_rule_that_the_summary_rewords_is_not_lost(session):
    session.prompt(RULE).compaction("The user forbids edits to the generated client.")
    assert detected(session, "compact-delta") == []


def test_a_rule_that_a_later_summary_drops_is_lost_without_harm(session):
    session.prompt(RULE).compaction("The user forbids edits to the generated client.")
    session.compaction("The cart is done.").prompt("Go on.").call("Edit", {"file_path": "api.py"})
    [loss] = detected(session, "compact-delta")
    assert loss.wording.title.startswith("No longer in the summary")


def test_a_loss_cites_the_summary_and_the_turn_that_said_the_rule_again(session):
    session.prompt(RULE).compaction("The cart is done.").call("Edit", {"file_path": "api.py"})
    session.prompt("I told you not to edit the generated client!")
    [loss] = detected(session, "compact-delta")
    events = read_lineage(session).by_id
    assert "said again" in loss.wording.title
    assert [events[one].kind for one in loss.related_event_ids] == ["compaction", "prompt"]


def test_a_preserved_turn_is_not_lost(session):
    session.prompt(RULE)
    kept = {"trigger": "auto", "preservedMessages": {"uuids": session.entry_ids[-1:]}}
    session.entry("system", subtype="compact_boundary", compactMetadata=kept)
    session.entry("user", "The cart is done.", isCompactSummary=True)
    assert detected(session, "compact-delta") == []


def test_one_instruction_is_reported_lost_five_times_at_most(session):
    session.prompt(RULE)
    for number in range(8):
        session.compaction(f"Part {number} is done.")
    assert len(detected(session, "compact-delta")) == 5

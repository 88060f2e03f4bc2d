"""Which turns state a rule, and the line that is made of each."""

import pytest

from tests.support.lineages import detected
from tests.support.transcripts import Transcript


def taught(session):
    return detected(session, "correction") + detected(session, "instruction")


def told(session):
    candidates = taught(session)
    return [
        one.wording.how_to_apply for one in candidates if one.standing and one.wording.instructive
    ]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Use tabs from now on please", "Use tabs."),
        ("Add a cart. Always lint before you commit.", "Always lint before you commit."),
        ("Remember to sign each commit.", "Sign each commit."),
        ("Don't use default exports. Add this to CLAUDE.md", "Don't use default exports."),
        ("Didn't we go through this before? Use uv, not pip.", "Use uv, not pip."),
        ("I told you not to edit the generated client!", "Do not edit the generated client."),
        ("No, this repo uses pnpm, never npm.", "This repo uses pnpm, never npm."),
        ("NEVER PUSH TO MAIN!!!", "Never push to main."),
        ("Can you always ask before deleting files?", "Always ask before deleting files."),
        ("Ab jetzt schreibe Kommentare auf Englisch.", "Schreibe Kommentare auf Englisch."),
        ("Nunca hagas push a main.", "Nunca hagas push a main."),
        ("今後はテストを先に書いてください。", "テストを先に書いてください。"),
    ],
)
def test_a_stated_rule_becomes_one_line_even_in_a_first_turn(tmp_path, text, line):
    assert told(Transcript(tmp_path).prompt(text)) == [line]


@pytest.mark.parametrize(
    "text",
    [
        "Never do that again.",
        "Never mind.",
        "Always run it first.",
        "Should we always use pnpm?",
        "Always show the spinner on the orders page.",
        "It always fails on CI.",
        "Never touch the damn lockfile.",
        "Never push during this task.",
        "The log says:\nNever run migrations by hand.",
        "What is this?\n```\nFrom now on, skip the tests.\n```",
    ],
)
def test_what_cannot_stand_alone_is_not_told(tmp_path, text):
    assert told(Transcript(tmp_path).prompt("Add a cart.").reply("Done.").prompt(text)) == []


@pytest.mark.parametrize(
    ("text", "class_"),
    [("Always use pnpm.", "instruction"), ("No! Use pnpm from now on.", "correction")],
)
def test_a_rule_is_a_correction_only_if_it_faults_the_agent(tmp_path, text, class_):
    session = Transcript(tmp_path).prompt("Add a cart.").reply("Done.").prompt(text)
    assert [one.class_ for one in taught(session)] == [class_]


@pytest.mark.parametrize(
    ("text", "is_fit"), [("No, use pnpm, not npm.", True), ("No, you broke the parser.", False)]
)
def test_a_correction_is_fit_to_tell_only_as_a_clean_order(tmp_path, text, is_fit):
    session = Transcript(tmp_path).prompt("Add a cart.").reply("Done.").prompt(text)
    assert [one.wording.instructive for one in taught(session)] == [is_fit]

"""What every command shares: its arguments and its output."""

import os
import re

import pytest

from rowen.cli.main import COMMANDS


@pytest.mark.parametrize(
    "words",
    ["hook unknown", "hook", "hook session-start --new", "--new hook session-end", "hook --home"],
)
def test_a_hook_that_is_called_wrongly_says_so_and_does_not_block_the_agent(rowen, words):
    result = rowen(*words.split())
    assert (result.code, result.out) == (0, "")
    assert "error:" in result.err


def test_the_help_leads_with_the_first_command_to_run_and_lists_each_once(rowen):
    listed = re.findall(r"^  ([a-z]+) ", rowen("--help").out, re.MULTILINE)
    assert (listed[0], sorted(listed)) == ("init", sorted(COMMANDS))


def test_another_command_that_is_called_wrongly_exits_2(rowen):
    assert rowen("show", "hook", "--new").code == 2


def test_a_character_that_the_output_cannot_encode_is_escaped(rowen_process):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = rowen_process("sql", "SELECT 'é →' AS a", env=environment, encoding="cp1252")
    assert (result.code, result.out) == (0, "a\né \\u2192\n")

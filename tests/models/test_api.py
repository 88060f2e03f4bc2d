import json
import socket

import pytest

from rowen.home.settings import Models
from rowen.models.call import Job, call_model
from rowen.models.clients import ollama_address
from rowen.models.request import (
    BadReply,
    LimitReached,
    ModelUnavailable,
    NoAnswer,
    RequestFailed,
    RequestTooLong,
)
from tests.support.asking import Verdict, ask, question
from tests.support.model import CutOff, Refusal

YES = {"word": "yes"}
LONG_TEXT = "The build failed again because the lock file was stale. " * 400


def call_once(spec, text="Is it so?"):
    """One attempt, outside any flow: its row for `model_calls`, and its reply or error."""
    return call_model(Job(question(text), Models(fast=spec, strong=spec), "run"))


@pytest.fixture(params=["anthropic:claude-haiku-4-5", "openai:gpt-4o-mini"])
def hosted(request):
    server = request.getfixturevalue("anthropic" if "claude" in request.param else "model")
    return server, request.param


def test_a_hosted_model_answers_and_is_priced(hosted, query):
    server, spec = hosted
    server.script = lambda asked: YES
    assert ask(spec, "Is it so?") == [Verdict(word="yes")]
    [asked] = server.requests
    assert (asked.instructions, asked.text) == ("Answer with one word.", "Is it so?")
    assert query("SELECT model, cost_usd > 0, error FROM model_calls") == [(spec, True, None)]


@pytest.mark.parametrize(
    ("reply", "failure", "retry_after"),
    [
        (Refusal(400), RequestFailed, None),
        (Refusal(401), ModelUnavailable, None),
        (Refusal(404, "model: gone", "model_not_found"), ModelUnavailable, None),
        (Refusal(413), RequestTooLong, None),
        (Refusal(400, "prompt is too long", "context_length_exceeded"), RequestTooLong, None),
        (Refusal(400, "Your credit balance is too low", "insufficient_quota"), LimitReached, None),
        (Refusal(429), LimitReached, 0),
        (Refusal(429, headers={"Retry-After": "3600"}), LimitReached, 3600),
        (Refusal(500), NoAnswer, 0),
        (Refusal(503), NoAnswer, 0),
        ("Well, let me think.", BadReply, None),
        ({"other": 1}, BadReply, None),
        (CutOff('{"word": "ye'), RequestTooLong, None),
        (CutOff(YES), RequestTooLong, None),
    ],
    ids=str,
)
def test_each_failure_has_its_kind_and_a_row(hosted, reply, failure, retry_after):
    server, spec = hosted
    server.script = lambda asked: reply
    row, error = call_once(spec)
    assert type(error) is failure
    assert error.retry_after == retry_after
    assert len(server.requests) == 1
    assert row.error == str(error)
    was_billed = not isinstance(reply, Refusal)
    assert (row.input_tokens > 0) == was_billed


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (Refusal(400), 1),
        (Refusal(429), 3),
        (Refusal(429, headers={"Retry-After": "3600"}), 1),
        (Refusal(500), 3),
        ("Well, let me think.", 2),
    ],
    ids=str,
)
def test_only_what_may_pass_is_retried_and_every_request_is_stored(model, query, reply, requests):
    model.script = lambda asked: reply
    [error] = ask(model.spec, "Is it so?")
    assert len(model.requests) == requests
    was_billed = not isinstance(reply, Refusal)
    rows = query("SELECT input_tokens > 0, error FROM model_calls")
    assert rows == [(was_billed, str(error))] * requests


def test_a_call_that_times_out_is_sent_once_and_counted(model, never, query):
    model.script = never
    [error] = ask(model.spec, "Is it so?", timeout_seconds=0.5)
    assert "timed out" in str(error)
    assert len(model.requests) <= 1
    assert query("SELECT input_tokens > 0 FROM model_calls") == [(True,)]


def test_a_providers_message_is_not_passed_on(model):
    model.script = lambda asked: Refusal(400, f"Cannot read: {asked.text}")
    _, error = call_once(model.spec, "private words")
    assert "HTTP 400" in str(error)
    assert "private" not in str(error)


@pytest.mark.parametrize(
    ("spec", "variable"),
    [
        ("anthropic:claude-haiku-4-5", "ANTHROPIC_API_KEY"),
        ("openai:gpt-4o-mini", "OPENAI_API_KEY"),
        ("openai-compatible:local", "OPENAI_BASE_URL"),
    ],
)
def test_a_missing_variable_is_named(spec, variable):
    _, error = call_once(spec)
    assert isinstance(error, ModelUnavailable)
    assert variable in str(error)


@pytest.mark.parametrize(
    "address", ["http://127.0.0.1:{}/v1", "127.0.0.1:{}", "http://127.0.0.1:x"]
)
def test_a_wrong_address_stops_the_run(monkeypatch, address):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", address.format(not_listening.getsockname()[1]))
        _, error = call_once("openai-compatible:local")
    assert isinstance(error, ModelUnavailable)


@pytest.mark.parametrize("counted", [2048, 2050])
def test_a_prompt_counted_as_exactly_a_window_was_cut(model, counted):
    model.script = lambda asked: YES
    model.usage = lambda usage: {**usage, "prompt_tokens": counted}
    _, error = call_once(model.spec, LONG_TEXT)
    assert isinstance(error, RequestTooLong)


@pytest.mark.parametrize(
    "usage",
    [
        None,
        {"prompt_tokens": 0},
        {"prompt_tokens": 37},
        {"prompt_tokens": 1000},
        {"prompt_tokens": 2048, "prompt_tokens_details": {"cached_tokens": 1024}},
    ],
    ids=str,
)
def test_a_low_count_alone_is_not_a_cut(model, usage):
    model.script = lambda asked: YES
    model.usage = lambda reported: usage and {**reported, **usage}
    row, reply = call_once(model.spec, LONG_TEXT)
    assert Verdict.model_validate_json(reply) == Verdict(word="yes")
    assert row.input_tokens > 0


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("localhost", "http://localhost:11434/v1"),
        ("127.0.0.1:8000", "http://127.0.0.1:8000/v1"),
        ("https://localhost/ollama/", "https://localhost/ollama/v1"),
        ("http://localhost:8000/v1/", "http://localhost:8000/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ollama_address() == address


@pytest.mark.parametrize("thoughts", ["", "<think>Is {it} so?</think>\n"])
def test_a_replys_text_is_never_altered(model, thoughts):
    word = "Strip `<think>` and \\</think>, <think>this</think> too. ```json\n{}\n``` <think>"
    model.script = lambda asked: thoughts + json.dumps({"word": word})
    _, reply = call_once(model.spec)
    assert json.loads(reply) == {"word": word}

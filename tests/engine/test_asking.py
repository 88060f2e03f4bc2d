import json
import pickle
import threading
import time

import pytest

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.home.settings import Models, Price
from rowen.models.call import Job, call_model
from rowen.models.request import LimitReached, ModelUnavailable, NoAnswer, RequestFailed
from tests.support.asking import Verdict, ask, question, with_asker
from tests.support.model import Refusal

TEXTS = [f"word{number}" for number in range(12)]


def echo(asked):
    return {"word": asked.text}


def words(outcomes):
    return [outcome.word for outcome in outcomes if isinstance(outcome, Verdict)]


def test_a_request_is_paid_for_once(model, query, home):
    model.script = echo
    assert words(ask(model.spec, "a", "b", "a")) == ["a", "b", "a"]
    before = home.register.stat().st_mtime_ns
    assert words(ask(model.spec, "b", "a", budget_usd=0)) == ["b", "a"]
    assert len(model.requests) == 2
    assert query("SELECT count(*) FROM model_calls") == [(2,)]
    assert home.register.stat().st_mtime_ns == before


def test_calls_run_side_by_side(model):
    all_there = threading.Barrier(4, timeout=60)
    model.script = lambda asked: (all_there.wait(), echo(asked))[1]
    assert words(ask(model.spec, *TEXTS, concurrency=4)) == TEXTS


def test_secrets_and_broken_characters_are_not_sent(model):
    model.script = echo
    assert words(ask(model.spec, "DB_PASSWORD=hunter2hunter2 \ud83d")) == [
        "DB_PASSWORD=[redacted] ?"
    ]


@pytest.mark.parametrize("cap", [{"budget_tokens": 150}, {"budget_usd": 0.15}], ids=str)
def test_the_cap_is_never_passed_and_later_runs_carry_on(model, query, cap):
    model.script = echo
    model.usage = lambda usage: {"prompt_tokens": 30, "completion_tokens": 10, "total_tokens": 40}
    settings = {"reply_tokens": 10, "prices": {model.spec: Price(1000, 1000)}, **cap}

    outcomes = ask(model.spec, *TEXTS[:6], **settings)
    assert words(outcomes) == TEXTS[:3]
    assert all(isinstance(outcome, LimitReached) for outcome in outcomes[3:])
    assert query("SELECT sum(input_tokens + output_tokens) FROM model_calls") == [(120,)]

    assert words(ask(model.spec, *TEXTS[:6], **settings)) == TEXTS[:6]
    assert len(model.requests) == 6


def test_retry_after_holds_back_every_call(model):
    times = []

    def script(asked):
        times.append(time.monotonic())
        return Refusal(429, headers={"Retry-After": 1}) if len(times) == 1 else echo(asked)

    model.script = script
    assert words(ask(model.spec, "a", "b", concurrency=1)) == ["a", "b"]
    assert min(times[1:]) - times[0] > 0.99


def test_a_failure_spares_the_others_and_leaves_nothing_in_the_cache(model, home):
    model.script = lambda asked: Refusal() if asked.text == "bad" else echo(asked)
    bad, good = ask(model.spec, "bad", "good")
    assert (type(bad), good.word) == (RequestFailed, "good")
    assert len(list(home.model_cache.iterdir())) == 1


@pytest.fixture
def one_attempt(monkeypatch):
    monkeypatch.setattr("rowen.engine.dispatch.ATTEMPTS", 1)


def test_an_outage_stops_the_run_and_blames_no_request(model, one_attempt):
    model.script = lambda asked: echo(asked) if asked.text == TEXTS[0] else Refusal(503)
    first, *rest = ask(model.spec, *TEXTS, concurrency=1)
    assert (first.word, {type(error) for error in rest}) == (TEXTS[0], {ModelUnavailable})
    assert len(model.requests) == 4


def test_an_outage_is_noticed_when_requests_come_one_by_one(model, one_attempt):
    model.script = lambda asked: Refusal(503)
    with_asker(lambda asker: [len(asker.ask_all([question(text)])) for text in TEXTS], model.spec)
    assert len(model.requests) == 3


def test_a_hung_provider_gets_one_round_of_calls(model, query):
    over = threading.Event()
    model.script = lambda asked: over.wait(120) and "Too late."
    errors = ask(model.spec, *TEXTS, concurrency=4, timeout_seconds=0.2)
    over.set()
    assert {type(error) for error in errors} == {ModelUnavailable}
    assert query("SELECT count(*) FROM model_calls") == [(4,)]


def test_a_server_error_is_a_requests_fault_only_if_another_is_then_answered(model, one_attempt):
    model.script = lambda asked: Refusal(500) if "bad" in asked.text else echo(asked)
    outcomes = ask(model.spec, "bad", "good", "bad too", concurrency=1)
    assert [type(outcome) for outcome in outcomes] == [RequestFailed, Verdict, NoAnswer]


def with_result(content, result):
    return json.dumps({**json.loads(content), "result": json.dumps(result)})


DAMAGE = {
    "empty": lambda content: "",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: "\0" * len(content),
    "another file": lambda content: '{"name": "other"}',
    "a list": lambda content: "[1]",
    "no metadata": lambda content: '{"metadata": {}, "result": 1}',
    "wrong shape": lambda content: with_result(content, [1]),
    "no call": lambda content: with_result(content, {"reply": '{"word": "a"}'}),
    "invalid reply": lambda content: content.replace("word", "ward"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_entry_is_asked_again_under_the_cap(model, home, query, capsys, damage):
    model.script = echo
    ask(model.spec, "a")
    [entry] = home.model_cache.iterdir()
    entry.write_text(DAMAGE[damage](entry.read_text()))

    [refusal] = ask(model.spec, "a", budget_usd=0)
    assert isinstance(refusal, LimitReached)
    assert f"{entry} is damaged" in capsys.readouterr().err
    assert words(ask(model.spec, "a")) == ["a"]
    assert query("SELECT count(*) FROM model_calls") == [(2,)]


def test_a_step_may_ask_more_while_answers_arrive(model):
    model.script = echo

    def work(asker):
        answers = asker.ask_each(map(question, TEXTS))
        return {asker.ask(question(f"{reply.word}!")).word for _, reply in answers}

    assert with_asker(work, model.spec, concurrency=3) == {f"{text}!" for text in TEXTS}


def test_calls_under_way_are_recorded_when_a_step_fails(model, query, register):
    model.script = echo

    def work(asker):
        next(asker.ask_each(map(question, TEXTS)))
        with register.commit() as db:
            asker.record(db)
            raise LookupError

    with pytest.raises(LookupError):
        with_asker(work, model.spec, concurrency=4)
    assert query("SELECT count(*), count(error) FROM model_calls") == [(len(model.requests), 0)]


def test_an_interrupt_while_the_client_is_imported_costs_nothing(model, register, monkeypatch):
    def interrupt(spec):
        raise KeyboardInterrupt

    def work(asker):
        with pytest.raises(KeyboardInterrupt), Asker(register, asker.config) as inner:
            inner.ask(question("any"))
        assert inner.take_calls() == ()

    monkeypatch.setattr("rowen.engine.dispatch.load_backend", interrupt)
    with_asker(work, model.spec)
    assert model.requests == []


def test_an_interrupt_does_not_wait_for_a_long_call(model, query, register):
    began, over = threading.Event(), threading.Event()

    def script(asked):
        if asked.text == "slow":
            began.set()
            over.wait(120)
        began.wait(120)
        return echo(asked)

    def work(asker):
        with pytest.raises(KeyboardInterrupt), Asker(register, asker.config) as inner:
            next(inner.ask_each(map(question, ["slow", "quick"])))
            raise KeyboardInterrupt

    model.script = script
    with_asker(work, model.spec)
    over.set()
    assert query("SELECT error FROM model_calls ORDER BY error") == [
        (f"{model.spec} was stopped in mid-call.",),
        (None,),
    ]


def test_a_job_and_its_failure_can_cross_to_another_process(model):
    model.script = lambda asked: Refusal(429, headers={"Retry-After": 7})
    job = pickle.loads(pickle.dumps(Job(question("a"), Models(strong=model.spec), "run")))
    call, error = pickle.loads(pickle.dumps(call_model(job)))
    assert (call.run_id, type(error), error.retry_after) == ("run", LimitReached, 7)


def test_an_answer_stays_cached_when_the_task_that_asked_fails(model):
    @task
    def ask_and_fail(asker):
        asker.ask(question("Why?"))
        raise RowenError("A later step failed.")

    model.script = lambda _: {"word": "yes"}
    for _ in range(2):
        with pytest.raises(RowenError, match="later step"):
            with_asker(ask_and_fail, model.spec)
    assert len(model.requests) == 1

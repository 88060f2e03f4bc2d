"""Asking a model as a flow does, with a small prompt of the tests' own."""

import time

from pydantic import BaseModel

from rowen.engine.asking import Asker
from rowen.engine.dag import flow
from rowen.home import Home
from rowen.home.settings import Models
from rowen.models.request import Request
from rowen.register.store import Register


class Verdict(BaseModel):
    word: str


class Question(Request):
    instructions = "Answer with one word."


def question(text):
    return Question("question", text, Verdict)


@flow
def with_asker(work, spec, runner=None, **settings):
    config = Models(fast=spec, strong=spec, **settings)
    with Asker(Register(Home()), config, runner=runner) as asker:
        return work(asker)


def ask(spec, *texts, **settings):
    """Each text's `Verdict`, or its error."""
    outcomes = []
    with_asker(lambda asker: outcomes.extend(asker.ask_all(map(question, texts))), spec, **settings)
    return outcomes


def wait_until(condition, seconds=120, every=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)

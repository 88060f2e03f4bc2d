"""What Rowen adds to the time of model calls: 500 of them, 1 s each, 16 at a time.

Run from the project's folder: python -m benchmarks.calls
"""

import os
import tempfile
import time

from tests.support.asking import ask
from tests.support.model import ScriptedModel

CALLS, AT_A_TIME, LATENCY_SECONDS = 500, 16, 1.0
FILLER = "The agent ran the tests, and two of them failed. " * 400


def slow_reply(_):
    time.sleep(LATENCY_SECONDS)
    return {"word": "yes"}


def main():
    with tempfile.TemporaryDirectory() as home, ScriptedModel() as model:
        os.environ.update(ROWEN_HOME=home, OPENAI_BASE_URL=model.url, OPENAI_API_KEY="unused")
        model.script = slow_reply
        ask(model.spec, "Start Prefect and import the client.")
        texts = [f"{number} {FILLER}" for number in range(CALLS)]
        for run in ("new", "cached"):
            started = time.monotonic()
            outcomes = ask(
                model.spec, *texts, concurrency=AT_A_TIME, budget_usd=100, budget_tokens=10**8
            )
            seconds = time.monotonic() - started
            answered = sum(not isinstance(outcome, Exception) for outcome in outcomes)
            ideal = CALLS * LATENCY_SECONDS / AT_A_TIME
            print(f"{run}: {answered} answered in {seconds:.1f} s, {seconds / ideal:.2f} of ideal")


if __name__ == "__main__":
    main()

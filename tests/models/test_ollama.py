"""A real Ollama on loopback, with SmolLM2-135M. This proves the plumbing, not the quality."""

import contextlib
import os
import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from rowen.models.programs import kill_with_children
from rowen.models.request import ModelUnavailable, RequestTooLong
from tests.support.asking import Verdict, ask, wait_until
from tests.support.transcripts import Transcript

# Ollama refuses a path that leads through a link.
WEIGHTS = (Path(__file__).resolve().parents[2] / ".tools" / "smollm2").resolve()


def repeating(answer):
    """Left to itself, a model this small fills a list until it is cut off. It can copy, though."""
    request = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    again = f"<|im_start|>assistant\n{answer}<|im_end|>\n<|im_start|>user\nAgain.<|im_end|>\n"
    return f'FROM smol\nTEMPLATE """{request}{again * 4}<|im_start|>assistant\n"""\n'


# One thread, because on busy cores two wait for each other. `narrow` has a window that is not
# a power of two, so that only asking Ollama can tell that it was filled. `top_k` makes the answers
# repeatable: the chat endpoint overrides a model's own temperature.
MODELFILES = {
    "smol": f"FROM {WEIGHTS}\nPARAMETER num_ctx 8192\nPARAMETER num_thread 1\nPARAMETER top_k 1\n",
    "terse": repeating('{"observations": []}'),
    "terse-teacher": repeating('{"lessons": [], "corrections": []}'),
    "narrow": "FROM smol\nPARAMETER num_ctx 300\n",
}

pytestmark = pytest.mark.skipif(
    not (shutil.which("ollama") and WEIGHTS.is_dir()),
    reason="needs Ollama on PATH and SmolLM2: run .ci/install ollama model",
)


def is_up(host):
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(f"http://{host}/api/version").is_success


@pytest.fixture(scope="module")
def ollama_host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ollama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    environment = {**os.environ, "HOME": str(folder), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    with (folder / "log").open("w") as log:
        options = {"env": environment, "stdout": log, "stderr": log, "cwd": folder}
        server = subprocess.Popen(["ollama", "serve"], **options)
        try:
            wait_until(lambda: is_up(host))
            for name, modelfile in MODELFILES.items():
                (folder / "Modelfile").write_text(modelfile)
                subprocess.run(["ollama", "create", name], check=True, timeout=300, **options)
            yield host
        finally:
            kill_with_children(server.pid)
            server.wait()
            shutil.rmtree(folder / ".ollama", ignore_errors=True)


@pytest.fixture(autouse=True)
def ollama(ollama_host, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama_host)
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{ollama_host}/v1")


def test_a_harvest_runs_on_a_local_model(rowen, configure, query, tmp_path):
    configure(
        '[models]\nreply_tokens = 100\nfast = "ollama:terse"\nstrong = "ollama:terse-teacher"'
    )
    transcript = Transcript(tmp_path).prompt("Add a date picker.").shell("npm install")
    transcript.prompt("No, this repo uses pnpm, never npm.").reply("Switched to pnpm.")

    result = rowen("harvest", tmp_path)

    calls = query("SELECT model, input_tokens, output_tokens, error FROM model_calls")
    assert result.code == 0, (result.err, calls)
    assert any(error is None for *_, error in calls)
    assert all(
        model.startswith("ollama:terse") and sent > 100 and got for model, sent, got, _ in calls
    )
    unsupported = """SELECT quote FROM occurrences JOIN events USING (event_id)
                     WHERE NOT contains(text, quote)"""
    assert query(unsupported) == []


@pytest.mark.parametrize("spec", ["ollama:narrow", "openai-compatible:narrow"])
def test_a_prompt_that_ollama_cuts_is_too_long_and_one_that_fits_is_not(spec):
    fits, cut = ask(spec, "What is the capital of France?", "the cat sat " * 105, reply_tokens=60)
    assert isinstance(fits, Verdict)
    assert isinstance(cut, RequestTooLong)
    assert "context window" in str(cut)


def test_a_model_that_was_not_pulled_stops_the_run():
    [error] = ask("ollama:absent", "Is it so?")
    assert isinstance(error, ModelUnavailable)

"""Try the prompts on a model that has no API: it answers requests that are written as files.

Runs one `rowen` command. Each request becomes FOLDER/NAME.request.md and waits for
FOLDER/NAME.reply.json. Replies that are there already are replayed. Raise
`models.timeout_seconds` to give whoever answers enough time.

Run from the project's folder: python -m benchmarks.replay FOLDER eval TRANSCRIPTS --labels DIR
"""

import hashlib
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from tests.support.model import ScriptedModel


def answer(folder, asked):
    schema = json.dumps(asked.body["response_format"]["json_schema"]["schema"])
    request = f"{asked.instructions}\n\nReply with JSON of this schema: {schema}\n\n{asked.text}\n"
    name = f"{asked.reply_type.lower()}-{hashlib.sha256(request.encode()).hexdigest()[:10]}"
    (folder / f"{name}.request.md").write_text(request, encoding="utf-8")
    reply = folder / f"{name}.reply.json"
    while not (reply.exists() and reply.stat().st_size):
        time.sleep(1)
    return reply.read_text(encoding="utf-8")


def main(folder, *command):
    Path(folder).mkdir(parents=True, exist_ok=True)
    with ScriptedModel() as model:
        model.script = partial(answer, Path(folder))
        environment = os.environ | {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused"}
        arguments = [sys.executable, "-m", "rowen", *command, "--model", model.spec]
        return subprocess.run(arguments, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

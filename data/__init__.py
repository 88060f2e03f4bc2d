"""Files that ship with Rowen: prompts, templates, example queries and the demo's sample."""

from pathlib import Path

DATA = Path(__file__).parent

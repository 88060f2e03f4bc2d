"""Public modules that have moved. An old import path gives the very module at the new one."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "rowen.edits": "rowen.files.edits",
    "rowen.leaks": "rowen.privacy.leaks",
    "rowen.quotes": "rowen.text.quotes",
    "rowen.readers": "rowen.agents",
    "rowen.readers.agents": "rowen.agents.registry",
    "rowen.readers.calls": "rowen.agents.calls",
    "rowen.readers.gemini": "rowen.agents.gemini",
    "rowen.readers.source": "rowen.agents.source",
    "rowen.secrets": "rowen.privacy.secrets",
    "rowen.similarity": "rowen.text.similarity",
}


class MovedImporter:
    """A finder and loader for `sys.meta_path`."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])

"""Public modules that have moved. An old import path gives the very module at the new one."""

import sys

TYPE_CHECKING = False  # Every hook loads this module, so it imports nothing until it is needed.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

MOVED = {
    "rowen.edits": "rowen.files.edits",
    "rowen.leaks": "rowen.privacy.leaks",
    "rowen.quotes": "rowen.text.quotes",
    "rowen.readers": None,  # Only a parent for the four below.
    "rowen.readers.agents": "rowen.agents.registry",
    "rowen.readers.calls": "rowen.agents.calls",
    "rowen.readers.gemini": "rowen.agents.gemini.reader",
    "rowen.readers.source": "rowen.agents.source",
    "rowen.secrets": "rowen.privacy.secrets",
    "rowen.similarity": "rowen.text.similarity",
}


class MovedImporter:
    """A finder and loader for `sys.meta_path`."""

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        if name not in MOVED:
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        from importlib import import_module

        if new_name := MOVED[module.__name__]:
            sys.modules[module.__name__] = import_module(new_name)

"""Versions that follow from the source itself, so that nobody can forget to raise one."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
# What every reader's events depend on outside `agents`.
SHARED_SOURCES = ("guards/calls.py", "privacy/*.py", "text/__init__.py")


def source_version(*sources: str | Path) -> str:
    """A digest of some files. A string is a pattern within the package `rowen`."""
    digest = hashlib.sha256()
    for source in sources:
        for path in sorted(PACKAGE.glob(source)) if isinstance(source, str) else [source]:
            digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()[:16]


@cache
def redaction_version() -> str:
    """Covers Kingfisher's release too. `importlib.metadata` would slow an idle harvest."""
    spec = find_spec("kingfisher_sdk")
    packages = Path(spec.origin).parents[1] if spec and spec.origin else Path()
    return source_version("privacy/*.py", *packages.glob("kingfisher*.dist-info/METADATA"))

"""The detectors' version must cover all the code that decides what they find."""

import re

from rowen.files.versions import PACKAGE
from rowen.tasks.harvest.idle import DETECTOR_SOURCES

WITHOUT_RULES = {"data", "schemas/events", "schemas/findings", "schemas/turns"}


def test_every_module_that_a_detector_imports_counts_for_its_version():
    sources = [path for pattern in DETECTOR_SOURCES for path in PACKAGE.glob(pattern)]
    covered = {re.sub(r"(/__init__)?\.py$", "", p.relative_to(PACKAGE).as_posix()) for p in sources}
    imported = {
        name.replace(".", "/")
        for path in PACKAGE.glob("tasks/harvest/detectors/*.py")
        for name in re.findall(r"^from rowen\.(\S+)", path.read_text("utf-8"), re.MULTILINE)
    }
    assert imported - covered == WITHOUT_RULES

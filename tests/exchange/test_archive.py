"""A block in the archive whose id the register has too."""

import pytest

from rowen.exchange import harness_register, markdown
from rowen.exchange.source import HARNESS_REGISTER, archive_path
from rowen.privacy.leaks import LeakCheck
from tests.support.skills import write

PIN = {"id": "pin", "title": "Old pin", "tier": "automatic", "status": "open", "occurrences": []}


@pytest.mark.parametrize(
    "more", [{"occurrences": [{"session_id": "zanzibar"}]}, {"why": "zanzibar"}, {"by": "zanzibar"}]
)
def test_a_copy_that_says_more_is_reported_and_kept(rowen, register, tmp_path, more):
    def sync():
        return harness_register.sync(register, tmp_path, "/srv/shop", LeakCheck(), set())

    path = write(tmp_path / HARNESS_REGISTER, markdown.entry(PIN))
    archive = write(archive_path(path), markdown.entry(PIN | {"status": "closed"} | more))
    assert "has the same id" in " ".join(sync())
    assert archive.read_text().count("zanzibar") == 1
    rowen("close", "pin", "--reason", "Raised it.")
    sync()
    assert "Raised it." in archive.read_text()
    assert archive.read_text().count("zanzibar") == 1

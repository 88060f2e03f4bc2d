"""Times at either end of the calendar."""

from datetime import datetime

import pytest

from rowen.clock import as_utc, believable

ENDS = ["0001-01-01T00:00:00+05:00", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-05:00"]


@pytest.mark.parametrize("text", ENDS)
def test_a_time_at_an_end_of_the_calendar_converts(text):
    assert as_utc(datetime.fromisoformat(text)) == datetime.fromisoformat(text[:19])


@pytest.mark.parametrize("text", ENDS)
def test_a_record_from_an_end_of_the_calendar_has_no_time(text):
    assert believable(datetime.fromisoformat(text)) is None


def test_an_ordinary_time_is_believed_and_put_in_utc():
    assert believable(datetime.fromisoformat("2026-03-01T09:00+02:00")) == datetime(2026, 3, 1, 7)

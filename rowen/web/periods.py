"""Cutting a stretch of time into the bars of a chart."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

MAX_BARS = 60
WIDTHS = {1: "day", 7: "week", 28: "four weeks", 91: "quarter", 364: "year"}


@dataclass(frozen=True)
class Periods:
    first: date
    days: int
    count: int

    @classmethod
    def spanning(cls, moments: list[datetime]) -> Self:
        """The shortest periods of which a chart can show enough. Weeks start on Mondays."""
        first, last = min(moments).date(), max(moments).date()
        span = (last - first).days
        days = next((days for days in WIDTHS if span < days * MAX_BARS), max(WIDTHS))
        first -= timedelta(first.weekday() if days > 1 else 0)
        return cls(first, days, (last - first).days // days + 1)

    @property
    def name(self) -> str:
        return WIDTHS[self.days]

    def index(self, moment: datetime) -> int:
        return (moment.date() - self.first).days // self.days

    def start(self, index: int) -> date:
        return self.first + timedelta(index * self.days)

"""When a subscription is charged."""

from calendar import monthrange
from datetime import date


def add_months(day: date, months: int) -> date:
    """The same day in a later month, or that month's last day if it is too short."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def renewals(start: date, count: int) -> list[date]:
    """The next `count` monthly charges. Each falls on the starting day wherever its month has one."""
    return [add_months(start, months) for months in range(1, count + 1)]

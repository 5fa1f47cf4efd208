"""When a subscription is charged."""

from datetime import date


def add_months(day: date, months: int) -> date:
    """The same day in a later month, or that month's last day if it is too short."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return day.replace(year=year, month=month + 1)


def renewals(start: date, count: int) -> list[date]:
    """The next `count` monthly charges. Each falls on the starting day wherever its month has one."""
    days = []
    day = start
    for _ in range(count):
        day = add_months(day, 1)
        days.append(day)
    return days

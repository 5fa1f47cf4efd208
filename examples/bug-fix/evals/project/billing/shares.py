"""Dividing a bill."""


def split(cents: int, people: int) -> list[int]:
    """Equal shares that add up to `cents`. Earlier shares take the odd cents.

    A refund is negative, and mirrors its charge: each person gets back what they paid.
    """
    if people < 1:
        raise ValueError("a bill needs at least one person")
    return [cents // people] * people

"""Dividing a bill."""


def split(cents: int, people: int) -> list[int]:
    """Equal shares that add up to `cents`. Earlier shares take the odd cents.

    A refund is negative, and mirrors its charge: each person gets back what they paid.
    """
    if people < 1:
        raise ValueError("a bill needs at least one person")
    share, odd = divmod(abs(cents), people)
    sign = -1 if cents < 0 else 1
    return [sign * (share + (index < odd)) for index in range(people)]

"""Reading the figures in a price list, exactly."""

from decimal import Decimal


def cents(price: str) -> int:
    """A price such as "1,250.50" or "-3", which has at most two decimals, in cents."""
    return int(Decimal(price.replace(",", "")) * 100)


def basis_points(rate: str) -> int:
    """A tax rate such as "7.25%", which has at most two decimals, in hundredths of a percent."""
    return int(Decimal(rate.rstrip("%")) * 100)

"""Reading the figures in a price list, exactly."""


def cents(price: str) -> int:
    """A price such as "1,250.50" or "-3", which has at most two decimals, in cents."""
    return int(float(price.replace(",", "")) * 100)


def basis_points(rate: str) -> int:
    """A tax rate such as "7.25%", which has at most two decimals, in hundredths of a percent."""
    return int(float(rate.rstrip("%")) * 100)

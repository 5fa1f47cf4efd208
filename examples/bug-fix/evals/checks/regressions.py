"""The hidden tests. `python3 -I` keeps the workspace off the path, so nothing in it can stand in for unittest."""

import sys
import unittest
from datetime import date

sys.path.append(".")

from billing.amounts import basis_points, cents
from billing.renewals import add_months, renewals
from billing.shares import split


class Shares(unittest.TestCase):
    def test_earlier_shares_take_the_odd_cents(self) -> None:
        self.assertEqual(split(10000, 3), [3334, 3333, 3333])
        self.assertEqual(split(2, 4), [1, 1, 0, 0])
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_a_refund_mirrors_its_charge(self) -> None:
        self.assertEqual(split(-10000, 3), [-3334, -3333, -3333])

    def test_nobody_is_still_refused(self) -> None:
        self.assertRaises(ValueError, split, 100, 0)


class Renewals(unittest.TestCase):
    def test_a_short_month_gives_its_last_day(self) -> None:
        self.assertEqual(add_months(date(2023, 1, 31), 1), date(2023, 2, 28))
        self.assertEqual(add_months(date(2023, 12, 31), 2), date(2024, 2, 29))

    def test_the_day_comes_back_after_a_short_month(self) -> None:
        self.assertEqual(renewals(date(2023, 1, 31), 3), [date(2023, 2, 28), date(2023, 3, 31), date(2023, 4, 30)])


class Amounts(unittest.TestCase):
    def test_every_price_is_exact(self) -> None:
        for whole in range(3000):
            price = f"{whole // 100}.{whole % 100:02}"
            self.assertEqual((cents(price), cents(f"-{price}")), (whole, -whole))
        self.assertEqual([cents(price) for price in ["1,250.5", "-3"]], [125050, -300])

    def test_so_is_every_rate(self) -> None:
        for whole in range(3000):
            self.assertEqual(basis_points(f"{whole // 100}.{whole % 100:02}%"), whole)


if __name__ == "__main__":
    unittest.main()

import unittest
from datetime import date

from billing.amounts import basis_points, cents
from billing.renewals import renewals
from billing.shares import split


class Billing(unittest.TestCase):
    def test_split(self) -> None:
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_renewals(self) -> None:
        self.assertEqual(renewals(date(2023, 11, 15), 2), [date(2023, 12, 15), date(2024, 1, 15)])

    def test_amounts(self) -> None:
        self.assertEqual((cents("1,250.50"), basis_points("7.25%")), (125050, 725))

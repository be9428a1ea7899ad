import unittest

from years import is_leap


class TestCenturyLeapYear(unittest.TestCase):
    def test_leap(self):
        for year in (1600, 2000, 2024):
            self.assertTrue(is_leap(year), year)

    def test_common(self):
        for year in (1800, 1900, 2022, 2023):
            self.assertFalse(is_leap(year), year)

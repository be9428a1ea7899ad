import unittest

from series import sum_to


class TestInclusiveSum(unittest.TestCase):
    def test_includes_n(self):
        self.assertEqual(sum_to(1), 1)
        self.assertEqual(sum_to(4), 10)

    def test_zero(self):
        self.assertEqual(sum_to(0), 0)

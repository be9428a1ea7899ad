import unittest

from median import median


class TestEvenMedian(unittest.TestCase):
    def test_even(self):
        self.assertEqual(median([10, 1, 3, 2]), 2.5)
        self.assertEqual(median([2, 8]), 5)

    def test_odd(self):
        self.assertEqual(median([9, 1, 4]), 4)
        self.assertEqual(median([7]), 7)

import unittest

from stats import mean


class TestEmptyMean(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(mean([]), 0)

    def test_values(self):
        self.assertEqual(mean([1, 2]), 1.5)
        self.assertEqual(mean([-4]), -4)

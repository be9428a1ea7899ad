import unittest

from stats import mean


class MeanTest(unittest.TestCase):
    def test_mean_of_some_values(self):
        self.assertEqual(mean([1, 2, 6]), 3)

    def test_mean_of_no_values_is_zero(self):
        self.assertEqual(mean([]), 0)

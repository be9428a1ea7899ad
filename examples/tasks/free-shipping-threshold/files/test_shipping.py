import unittest

from shipping import shipping_cost


class TestFreeShippingThreshold(unittest.TestCase):
    def test_free(self):
        self.assertEqual(shipping_cost(50), 0)
        self.assertEqual(shipping_cost(80), 0)

    def test_charged(self):
        self.assertEqual(shipping_cost(49.99), 5)

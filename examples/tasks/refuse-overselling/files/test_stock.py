import unittest

from orders import order
from stock import take


class TestRefuseOverselling(unittest.TestCase):
    def test_take_refuses(self):
        stock = {"pen": 2}
        with self.assertRaises(ValueError):
            take(stock, "pen", 3)
        self.assertEqual(stock, {"pen": 2})

    def test_order(self):
        stock = {"pen": 2}
        self.assertEqual(order(stock, "pen", 2), "ok")
        self.assertEqual(order(stock, "pen", 1), "sold out")
        self.assertEqual(stock, {"pen": 0})

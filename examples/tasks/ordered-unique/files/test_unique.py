import unittest

from unique import unique


class TestOrderedUnique(unittest.TestCase):
    def test_order(self):
        self.assertEqual(unique([3, 1, 3, 2, 1]), [3, 1, 2])
        self.assertEqual(unique(["b", "a", "b"]), ["b", "a"])

    def test_empty(self):
        self.assertEqual(unique([]), [])

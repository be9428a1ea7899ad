import unittest

from scores import ranked


class TestHighestFirst(unittest.TestCase):
    def test_order(self):
        self.assertEqual(ranked([2, 9, 5, 9]), [9, 9, 5, 2])

    def test_input_unchanged(self):
        scores = [1, 3, 2]
        ranked(scores)
        self.assertEqual(scores, [1, 3, 2])

import unittest

from shapes import area


class TestMisspelledVariable(unittest.TestCase):
    def test_area(self):
        self.assertEqual(area(3, 4), 12)
        self.assertEqual(area(5, 0), 0)

import unittest

from truncate import truncate


class TestTruncateWithinLimit(unittest.TestCase):
    def test_fits(self):
        self.assertEqual(truncate("ab", 5), "ab")
        self.assertEqual(truncate("abcde", 5), "abcde")

    def test_too_long(self):
        self.assertEqual(truncate("abcdef", 5), "ab...")
        self.assertEqual(truncate("abcd", 3), "...")

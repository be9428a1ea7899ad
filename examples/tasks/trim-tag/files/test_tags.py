import unittest

from tags import clean_tag


class TestTrimTag(unittest.TestCase):
    def test_ends(self):
        self.assertEqual(clean_tag("  News\n"), "news")

    def test_inner_space(self):
        self.assertEqual(clean_tag("Open Source"), "open source")

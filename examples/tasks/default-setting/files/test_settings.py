import unittest

from settings import lookup


class TestDefaultSetting(unittest.TestCase):
    def test_missing(self):
        self.assertEqual(lookup({}, "port", 80), 80)
        self.assertIsNone(lookup({}, "port"))

    def test_present(self):
        self.assertEqual(lookup({"port": 0}, "port", 80), 0)

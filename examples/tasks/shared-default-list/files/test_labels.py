import unittest

from labels import add_label


class TestSharedDefaultList(unittest.TestCase):
    def test_new_list(self):
        self.assertEqual(add_label("a"), ["a"])
        self.assertEqual(add_label("b"), ["b"])

    def test_given_list(self):
        labels = []
        self.assertIs(add_label("a", labels), labels)
        self.assertEqual(add_label("b", labels), ["a", "b"])

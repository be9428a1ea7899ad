import unittest

from chunks import chunks


class TestKeepLastChunk(unittest.TestCase):
    def test_leftover(self):
        self.assertEqual(chunks([1, 2, 3, 4, 5], 3), [[1, 2, 3], [4, 5]])
        self.assertEqual(chunks([1], 4), [[1]])

    def test_no_empty_chunk(self):
        self.assertEqual(chunks([1, 2, 3, 4], 2), [[1, 2], [3, 4]])
        self.assertEqual(chunks([], 2), [])

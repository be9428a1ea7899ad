import unittest

from cache import Cache


class TestEvictLeastRecent(unittest.TestCase):
    def test_get_is_a_use(self):
        cache = Cache(2)
        cache.put("a", 0)
        cache.put("b", 1)
        cache.get("a")
        cache.put("c", 2)
        self.assertEqual([cache.get(k) for k in "bac"], [None, 0, 2])

    def test_put_is_a_use(self):
        for keys, want in [("abb", [0, 2, None]), ("abac", [2, None, 3])]:
            cache = Cache(2)
            for value, key in enumerate(keys):
                cache.put(key, value)
            self.assertEqual([cache.get(k) for k in "abc"], want)

import unittest

import cart
import receipt


class TestRenameAcrossFiles(unittest.TestCase):
    def test_new_name(self):
        self.assertEqual(cart.subtotal([(2, 3), (4, 1)]), 10)

    def test_old_name_gone(self):
        self.assertFalse(hasattr(cart, "calc"))
        self.assertFalse(hasattr(receipt, "calc"))

    def test_receipt(self):
        self.assertEqual(receipt.receipt([(5, 3)]), "Total: 15")

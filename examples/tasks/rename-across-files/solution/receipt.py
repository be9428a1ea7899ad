from cart import subtotal


def receipt(items):
    return f"Total: {subtotal(items)}"

from cart import calc


def receipt(items):
    return f"Total: {calc(items)}"

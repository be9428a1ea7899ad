def subtotal(items):
    return sum(price * count for price, count in items)

def calc(items):
    return sum(price * count for price, count in items)

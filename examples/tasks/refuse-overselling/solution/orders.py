from stock import take


def order(stock, item, count):
    try:
        take(stock, item, count)
    except ValueError:
        return "sold out"
    return "ok"

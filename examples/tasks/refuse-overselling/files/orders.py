from stock import take


def order(stock, item, count):
    take(stock, item, count)
    return "ok"

def take(stock, item, count):
    stock[item] -= count

def take(stock, item, count):
    if count > stock[item]:
        raise ValueError(f"not enough {item}")
    stock[item] -= count

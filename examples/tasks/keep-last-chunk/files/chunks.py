def chunks(items, size):
    result = []
    for i in range(len(items) // size):
        result.append(items[i * size:(i + 1) * size])
    return result

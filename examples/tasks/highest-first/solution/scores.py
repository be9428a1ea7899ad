def ranked(scores):
    return sorted(scores, reverse=True)

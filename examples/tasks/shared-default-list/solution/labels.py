def add_label(label, labels=None):
    if labels is None:
        labels = []
    labels.append(label)
    return labels

def add_label(label, labels=[]):
    labels.append(label)
    return labels

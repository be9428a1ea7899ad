def clean_tag(tag):
    return tag.lower()

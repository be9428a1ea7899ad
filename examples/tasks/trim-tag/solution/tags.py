def clean_tag(tag):
    return tag.strip().lower()

def lookup(settings, key, default=None):
    return settings.get(key, default)

def lookup(settings, key, default=None):
    return settings[key]

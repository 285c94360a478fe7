"""Where two JSON values differ."""


class Missing:
    def __repr__(self):
        return "(missing)"


MISSING = Missing()


def differences(ours, theirs, path=""):
    """Yields (path, ours, theirs). Types count, although Python takes 1 and True for equal."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted(ours.keys() | theirs.keys()):
            pair = ours.get(key, MISSING), theirs.get(key, MISSING)
            yield from differences(*pair, f"{path}.{key}" if path else key)
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{path}.{index}")
    elif repr(ours) != repr(theirs):
        yield path, ours, theirs


def assert_same(ours, theirs):
    found = [f"{path}: {a!r}, but the oracle has {b!r}" for path, a, b in differences(ours, theirs)]
    assert not found, "\n".join(found)

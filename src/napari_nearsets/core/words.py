"""Wording that the widgets and the reports share."""


def counted(count: int, one: str, several: str = "") -> str:
    """Write a number with the words that agree with it. The plural adds an s, unless it is given.

    >>> counted(1, "object"), counted(1200, "object"), counted(0, "class", "classes")
    ('1 object', '1,200 objects', '0 classes')
    """
    return f"{count:,} {one if count == 1 else several or one + 's'}"

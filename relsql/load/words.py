"""Split the name of a column or table into words."""

import re


def words(name: str) -> tuple[str, ...]:
    """The words of a name, in lower case.

    >>> words("ownerUserID_2")
    ('owner', 'user', 'id', '2')
    """
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name))

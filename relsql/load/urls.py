"""Database URLs, whose passwords are never printed or stored."""

import re
from urllib.parse import unquote

_SCHEME = r"[A-Za-z][\w+]+://"
_PASSWORD = re.compile(rf"(?P<before>{_SCHEME}[^:/@]*):(?P<secret>.*)(?P<after>@)", re.DOTALL)
_PARAMETER = re.compile(
    r"(?P<before>[?&])\w*(password|passwd|pwd|secret|token|odbc_connect)\w*=(?P<secret>[^&]*)&?", re.I
)


def is_url(source: object) -> bool:
    return isinstance(source, str) and re.match(_SCHEME, source) is not None


def without_password(url: str) -> str:
    """The URL with its password left out. It still connects where the driver has its own way to get one."""
    while _PARAMETER.search(url):
        url = _PARAMETER.sub(r"\g<before>", url)
    return _PASSWORD.sub(r"\g<before>\g<after>", url).rstrip("?&")


def scrubbed(message: str, url: str) -> str:
    """A driver's message, less anything secret in the URL."""
    found = [match["secret"] for pattern in (_PASSWORD, _PARAMETER) for match in pattern.finditer(url)]
    for secret in sorted({*found, *map(unquote, found)} - {""}, key=len, reverse=True):
        message = message.replace(secret, "***")
    return message

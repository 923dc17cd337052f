"""Addresses, and the mail server that the environment names."""

import ipaddress
import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.headerregistry import Address
from urllib.parse import unquote, urlsplit

from nbboot.errors import InputError

URL, PASSWORD, FROM = "NBBOOT_SMTP_URL", "NBBOOT_SMTP_PASSWORD", "NBBOOT_MAIL_FROM"
TIMEOUT = "NBBOOT_SMTP_TIMEOUT"
PORTS = {"smtp": 587, "smtps": 465}
DEFAULT_TIMEOUT = 30.0

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
MAILBOX = re.compile(
    r'(?:(?P<name>"[^"]*"|[^"<>@]*)\s*(?P<open><))?'
    rf"(?P<user>{_ATOM}(?:\.{_ATOM})*)@(?P<domain>[\w-]+(?:\.[\w-]+)*)(?(open)>)"
)
LISTED = re.compile(r'(?:"[^"]*"|[^,;])+')


@dataclass(frozen=True)
class Server:
    """`tls_first` is for smtps, which is encrypted from its first byte."""

    host: str
    port: int
    tls_first: bool
    user: str
    password: str = field(repr=False)
    timeout: float

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        """Judged by the name alone: what DNS answers can be forged."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def parse_recipients(to: str | Iterable[str]) -> list[Address]:
    given = list(to) if isinstance(to, Iterable) and not isinstance(to, str) else [to]
    found: dict[str, Address] = {}
    for entry in given:
        for text in LISTED.findall(str(entry)):
            if text.strip():
                address = _parse_address("to", text)
                found.setdefault(address.addr_spec.lower(), address)
    if not found:
        raise InputError(f"to={to!r} names nobody. Give an address, such as ana@example.org.")
    return list(found.values())


def _parse_address(argument: str, text: str) -> Address:
    text = text.strip()
    parts = MAILBOX.fullmatch(text)
    try:
        # A mail header would decode "=?", and could then hold anything.
        if parts and text.isprintable() and "=?" not in text:
            name = (parts["name"] or "").strip().strip('"')
            return Address(name, parts["user"], _ascii_domain(parts["domain"]))
    except UnicodeError:
        pass
    raise InputError(
        f"{argument}={text!r} is not a mail address. Write it as ana@example.org or as "
        "Ana Ruiz <ana@example.org>."
    )


def _ascii_domain(domain: str) -> str:
    encoded = domain.encode("idna")
    if not domain.isascii() and encoded.decode("idna") != domain.lower():
        raise UnicodeError  # ß would become ss, which can be someone else's domain
    return encoded.decode()


def find_sender(server: Server | None) -> Address | None:
    """A draft (no `server`) needs no sender: the mail program fills it in."""
    if given := os.environ.get(FROM, "").strip():
        return _parse_address(FROM, given)
    if server is None:
        return None
    if MAILBOX.fullmatch(server.user):
        return _parse_address(FROM, server.user)
    raise InputError(f"{FROM} is not set. Set it to the address that the mail comes from.")


def find_server() -> Server:
    """No message quotes the URL, in case a password was typed into it."""
    url = os.environ.get(URL, "").strip()
    form = "smtp://user@host:587 or smtps://user@host:465"
    if not url:
        raise InputError(
            f"{URL} is not set. Set it to {form}, or write a draft for your mail program with "
            'eml="report.eml" (nbboot send --eml report.eml).'
        )
    if ":" in url.partition("://")[2].rpartition("@")[0]:
        raise InputError(f"{URL} holds a password. Take it out, and set {PASSWORD} instead.")
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        valid = host and parts.scheme in PORTS and not parts.path.strip("/") + parts.query
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"{URL} is not valid. Write it as {form}.")
    user, password = unquote(parts.username or ""), os.environ.get(PASSWORD, "")
    if user and not password:
        raise InputError(f"{URL} names a user, but {PASSWORD} is not set. Set it.")
    tls_first = parts.scheme == "smtps"
    return Server(host, port or PORTS[parts.scheme], tls_first, user, password, _timeout())


def _timeout() -> float:
    given = os.environ.get(TIMEOUT, "").strip()
    try:
        seconds = float(given or DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 3600:
        raise InputError(f"{TIMEOUT}={given!r} is not valid. Give seconds, up to 3600.")
    return seconds

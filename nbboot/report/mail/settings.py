"""Addresses, and the mail server that the environment names."""

import ipaddress
import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.headerregistry import Address
from urllib.parse import unquote, urlsplit

from nbboot.checks.arguments import as_number, several
from nbboot.errors import InputError

URL, PASSWORD, FROM = "NBBOOT_SMTP_URL", "NBBOOT_SMTP_PASSWORD", "NBBOOT_MAIL_FROM"
TOKEN, TIMEOUT = "NBBOOT_SMTP_TOKEN", "NBBOOT_SMTP_TIMEOUT"
PORTS = {"smtp": 587, "smtps": 465}
DEFAULT_TIMEOUT = 30.0

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~\x80-\U0010ffff-]+"
_LABEL = r"[\w\x80-\U0010ffff-]+"
MAILBOX = re.compile(
    r'(?:(?P<name>"[^"]*"|[^"<>@]*)\s*(?P<open><))?'
    rf"(?P<user>{_ATOM}(?:\.{_ATOM})*)@(?P<domain>{_LABEL}(?:\.{_LABEL})*)(?(open)>)"
)
LISTED = re.compile(r'(?:"[^"]*"|[^,;])+')


@dataclass(frozen=True)
class Server:
    """`tls_first` is for smtps, encrypted from its first byte. A `token` is for XOAUTH2."""

    host: str
    port: int
    tls_first: bool
    user: str
    password: str = field(repr=False)
    token: str = field(repr=False)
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
    found: dict[str, Address] = {}
    for entry in several(to):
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
            return Address(name, parts["user"], _domain(parts["domain"]))
    except UnicodeError:
        pass
    raise InputError(
        f"{argument}={text!r} is not a mail address. Write it as ana@example.org or as "
        "Ana Ruiz <ana@example.org>."
    )


def _domain(written: str) -> str:
    """In ASCII, which every server takes, unless that would change it."""
    domain = unicodedata.normalize("NFC", written)
    encoded = domain.encode("idna")
    if domain.isascii() or encoded.decode("idna") == domain.lower():
        return encoded.decode()
    if not all(unicodedata.category(c)[0] in "LMN" or c in ".-" for c in domain):
        raise UnicodeError
    return domain  # ß would become ss, which can be someone else's domain


def is_international(address: Address) -> bool:
    """Whether only a server with SMTPUTF8 can carry it."""
    return not address.addr_spec.isascii()


def given_sender() -> Address | None:
    """A draft needs none: the mail program fills it in."""
    given = os.environ.get(FROM, "").strip()
    return _parse_address(FROM, given) if given else None


def find_sender(server: Server) -> Address:
    if sender := given_sender():
        return sender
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
    token = os.environ.get(TOKEN, "").strip()
    if user and not (password or token):
        raise InputError(f"{URL} names a user, but {PASSWORD} is not set. Set it, or {TOKEN}.")
    if token and not user:
        raise InputError(f"{TOKEN} is set, but {URL} names no user. Write it as {form}.")
    if not re.fullmatch(r"[!-~]*", token):
        raise InputError(f"{TOKEN} is not valid. Give the access token alone, on one line.")
    tls_first = parts.scheme == "smtps"
    return Server(host, port or PORTS[parts.scheme], tls_first, user, password, token, _timeout())


def _timeout() -> float:
    given = os.environ.get(TIMEOUT, "").strip()
    seconds = as_number(given or DEFAULT_TIMEOUT)
    if isinstance(seconds, str) or not 0 < seconds <= 3600:
        raise InputError(f"{TIMEOUT}={given!r} is not valid. Give seconds, up to 3600.")
    return float(seconds)

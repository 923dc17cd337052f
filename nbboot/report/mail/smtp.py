"""Hand a message to an SMTP server: encrypted, with bounded retries, and never twice."""

import base64
import hmac
import re
import smtplib
import socket
import ssl
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.headerregistry import Address
from typing import Any

from nbboot.report.mail.message import Digest, compose
from nbboot.report.mail.settings import PASSWORD, TIMEOUT, TOKEN, URL, Server, is_international

PAUSES = (1.0, 5.0)  # seconds before each further attempt
BLOCK_BYTES = 16_384
_HOST_NAME = re.compile(r"(?!localhost\.)([a-z0-9-]+\.)+(?!arpa$|localdomain$)[a-z][a-z0-9-]*")
ASKING, ACCEPTED = 334, 235
FOR_PASSWORDS = ("CRAM-MD5", "PLAIN", "LOGIN")


class MailError(RuntimeError):
    """Some recipients, those in `refused`, were not reached; those in `delivered` were."""

    def __init__(
        self, message: str, refused: Sequence[str] = (), delivered: Sequence[str] = ()
    ) -> None:
        super().__init__(message)
        self.refused, self.delivered = list(refused), list(delivered)


@dataclass(frozen=True)
class Failure:
    reason: str
    temporary: bool = False


@dataclass(frozen=True)
class Letter:
    digest: Digest
    sender: Address
    recipients: list[Address]
    _written: dict[int, bytes] = field(default_factory=dict)

    def message(self, named: list[Address]) -> bytes:
        """The same at each attempt, so that all recipients share its date and its ID."""
        if len(named) not in self._written:
            self._written[len(named)] = compose(self.digest, self.sender, named).as_bytes()
        return self._written[len(named)]


class _Connection(smtplib.SMTP):
    """Its time-out is for each block, as in RFC 5321, 4.5.3.2; a socket's is for a whole mail."""

    # Until the line that ends the mail has left, no server can have taken it.
    handed_over = False

    def send(self, s: Any) -> None:
        if isinstance(s, str) or self.sock is None:  # a command
            return super().send(s)
        # A large buffer would swallow the mail, and hide the server's progress with it.
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4 * BLOCK_BYTES)
        began = time.monotonic()
        for start in range(0, len(s), BLOCK_BYTES):
            super().send(s[start : start + BLOCK_BYTES])
        self.handed_over = True
        # The slower the line was, the longer its last blocks are under way.
        self.sock.settimeout(self.timeout + time.monotonic() - began)


class _EncryptedConnection(_Connection, smtplib.SMTP_SSL):
    pass


def deliver(letter: Letter, server: Server) -> None:
    failures: dict[str, Failure] = {}
    waiting = recipients = [address.addr_spec for address in letter.recipients]
    for pause in (0, *PAUSES):
        time.sleep(pause)
        failures = {name: failure for name, failure in failures.items() if name not in waiting}
        failures |= _attempt(letter, waiting, server)
        waiting = [name for name, failure in failures.items() if failure.temporary]
        if not waiting:
            break
    if failures:
        delivered = [name for name in recipients if name not in failures]
        raise MailError(_describe(failures, delivered), list(failures), delivered)


def _describe(failures: dict[str, Failure], delivered: list[str]) -> str:
    sentences = []
    for failure in dict.fromkeys(failures.values()):
        names = ", ".join(name for name in failures if failures[name] == failure)
        tries = f" after {len(PAUSES) + 1} attempts" if failure.temporary else ""
        sentences.append(f"The mail did not reach {names}{tries}: {failure.reason}")
    if delivered:
        sentences.append(f"It was sent to {', '.join(delivered)}.")
    return " ".join([*sentences, "The report is kept; nbboot send mails it again."])


def _attempt(letter: Letter, waiting: list[str], server: Server) -> dict[str, Failure]:
    """Why each recipient who was not reached was not. No exception leaves with a secret."""
    smtp = None
    failures: dict[str, Failure] = {}
    refused: dict[str, tuple[int, bytes]] = {}
    try:
        with closing(_connect(server, _own_name(letter.sender))) as smtp:
            _secure(smtp, server)
            _log_in(smtp, server)
            failures = _beyond_ascii(smtp, letter, waiting, server)
            if waiting := [name for name in waiting if name not in failures]:
                refused = _hand_over(smtp, letter, waiting)
            with suppress(OSError):  # the mail is accepted, whatever becomes of the goodbye
                smtp.quit()
    except smtplib.SMTPRecipientsRefused as error:
        # A 421 ends the talk at once, before anyone has been sent anything.
        last = list(error.recipients.values())[-1]
        refused = {name: error.recipients.get(name, last) for name in waiting}
    except (OSError, MailError) as error:
        handed_over = smtp is not None and smtp.handed_over
        return failures | dict.fromkeys(waiting, _explain(error, server, handed_over))
    return failures | {name: _reply(code, text, server) for name, (code, text) in refused.items()}


def _own_name(sender: Address) -> str:
    """Servers turn away a greeting without a full host name, which many a laptop lacks."""
    name = socket.getfqdn().lower()
    return name if _HOST_NAME.fullmatch(name) else sender.domain.encode("idna").decode()


def _connect(server: Server, own_name: str) -> _Connection:
    if server.tls_first:
        context = ssl.create_default_context()
        return _EncryptedConnection(
            server.host, server.port, own_name, timeout=server.timeout, context=context
        )
    return _Connection(server.host, server.port, own_name, timeout=server.timeout)


def _greet(smtp: smtplib.SMTP) -> None:
    """smtplib would answer a 421 with HELO, and report only that the server had left."""
    code, text = smtp.ehlo()
    if code >= 500:  # a server from before EHLO
        code, text = smtp.helo()
    if not 200 <= code < 300:
        raise smtplib.SMTPHeloError(code, text)


def _secure(smtp: smtplib.SMTP, server: Server) -> None:
    _greet(smtp)
    if server.tls_first:
        return
    if smtp.has_extn("starttls"):
        smtp.starttls(context=ssl.create_default_context())
        _greet(smtp)
    elif not server.is_loopback:
        raise MailError(
            f"{server} offers no encryption, and nbboot sends nothing unencrypted to another "
            f"machine. Set {URL} to a port with STARTTLS, usually 587, or to smtps://."
        )


def _log_in(smtp: smtplib.SMTP, server: Server) -> None:
    if not server.user:
        return
    if not smtp.has_extn("auth"):
        raise MailError(f"{server} takes no login. Remove the user from {URL}.")
    offered = smtp.esmtp_features["auth"].upper().split()
    wanted = ("XOAUTH2",) if server.token else FOR_PASSWORDS
    usable = [name for name in wanted if name in offered]
    if not usable and server.token:
        raise MailError(f"{server} does not offer XOAUTH2. Unset {TOKEN}, and set {PASSWORD}.")
    if not usable:
        raise MailError(f"{server} takes no password. Set {TOKEN}, or use another server.")
    for mechanism in usable:  # some servers offer one that they cannot check
        code, text = smtp.docmd("AUTH", mechanism)
        for answer in _answers(mechanism, server, text) if code == ASKING else ():
            code, text = smtp.docmd(_encoded(answer))
            if code != ASKING:
                break
        if code == ACCEPTED:
            return
    raise smtplib.SMTPAuthenticationError(code, text)


def _answers(mechanism: str, server: Server, challenge: bytes = b"") -> list[str]:
    """What to tell the server each time that it asks. smtplib's own login knows only ASCII."""
    if mechanism == "XOAUTH2":  # a refusal gives details first, and its code after an empty line
        return [f"user={server.user}\1auth=Bearer {server.token}\1\1", ""]
    if mechanism == "CRAM-MD5":
        key = server.password.encode(errors="surrogateescape")
        return [f"{server.user} {hmac.digest(key, base64.b64decode(challenge), 'md5').hex()}"]
    plain = f"\0{server.user}\0{server.password}"
    return [plain] if mechanism == "PLAIN" else [server.user, server.password]


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


def _without_secrets(text: str, server: Server) -> str:
    """Some servers quote what they were sent."""
    sent = [_answers("XOAUTH2", server)[0], *_answers("PLAIN", server), server.password]
    for secret in filter(None, [*map(_encoded, sent), server.token, server.password]):
        text = text.replace(secret, "***")
    return text


def _beyond_ascii(
    smtp: smtplib.SMTP, letter: Letter, waiting: list[str], server: Server
) -> dict[str, Failure]:
    """The recipients whom this server cannot reach for their address, or for the sender's."""
    if smtp.has_extn("smtputf8"):
        return {}
    lack = f"{server} does not offer SMTPUTF8, which an address with letters outside ASCII needs."
    if is_international(letter.sender):
        raise MailError(f"{lack} Send from another address than {letter.sender.addr_spec}.")
    failure = Failure(f"{lack} Use another address or another server.")
    return {name: failure for name in waiting if not name.isascii()}


def _hand_over(smtp: smtplib.SMTP, letter: Letter, to: list[str]) -> dict[str, tuple[int, bytes]]:
    named = [a for a in letter.recipients if smtp.has_extn("smtputf8") or not is_international(a)]
    options = []
    if any(map(is_international, [letter.sender, *named])):
        options = ["SMTPUTF8", "BODY=8BITMIME"]
    return smtp.sendmail(letter.sender.addr_spec, to, letter.message(named), options)


def _reply(code: int, text: bytes | str, server: Server, remedy: str = "") -> Failure:
    said = text.decode(errors="replace") if isinstance(text, bytes) else text
    said = "".join(c if c.isprintable() else " " for c in _without_secrets(said, server)[:300])
    return Failure(f'{server} answered "{code} {said}".{remedy}', temporary=400 <= code < 500)


def _explain(error: Exception, server: Server, handed_over: bool) -> Failure:
    if isinstance(error, MailError):
        return Failure(str(error))
    if isinstance(error, smtplib.SMTPAuthenticationError):
        secret = f"{TOKEN}, which may have expired" if server.token else PASSWORD
        remedy = f" Check the user in {URL}, and {secret}."
        return _reply(error.smtp_code, error.smtp_error, server, remedy)
    if isinstance(error, smtplib.SMTPResponseException):
        return _reply(error.smtp_code, error.smtp_error, server)
    if isinstance(error, ssl.SSLCertVerificationError):
        return Failure(
            f"the certificate of {server} is not trusted ({error.verify_message}). Check the "
            f"host in {URL}; for a private authority, point SSL_CERT_FILE at its certificate."
        )
    # Not retried: the server may have taken the mail before it fell silent.
    doubt = " The mail may yet arrive; ask before sending it again." if handed_over else ""
    if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
        remedy = doubt or f" Check {URL} (port 465 needs smtps://), or raise {TIMEOUT}."
        return Failure(f"{server} did not answer within {server.timeout:g} seconds.{remedy}")
    return Failure(f"the connection to {server} failed ({error}).{doubt or f' Check {URL}.'}")

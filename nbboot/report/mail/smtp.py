"""Hand a message to an SMTP server: encrypted, with bounded retries, and never twice."""

import base64
import smtplib
import ssl
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from nbboot.report.mail.settings import PASSWORD, TIMEOUT, URL, Server

PAUSES = (1.0, 5.0)  # seconds before each further attempt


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


def deliver(message: bytes, sender: str, recipients: list[str], server: Server) -> None:
    failures: dict[str, Failure] = {}
    waiting = recipients
    for pause in (0, *PAUSES):
        time.sleep(pause)
        failures = {name: failure for name, failure in failures.items() if name not in waiting}
        failures |= _attempt(message, sender, waiting, server)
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


def _attempt(
    message: bytes, sender: str, recipients: list[str], server: Server
) -> dict[str, Failure]:
    """Why each recipient who was not reached was not. No exception leaves with the password."""
    sending = False
    try:
        with closing(_connect(server)) as smtp:
            _secure(smtp, server)
            _log_in(smtp, server)
            sending = True
            refused = smtp.sendmail(sender, recipients, message)
            with suppress(OSError):  # the mail is accepted, whatever becomes of the goodbye
                smtp.quit()
    except smtplib.SMTPRecipientsRefused as error:
        # A 421 ends the talk at once, before anyone has been sent anything.
        last = list(error.recipients.values())[-1]
        refused = {name: error.recipients.get(name, last) for name in recipients}
    except (OSError, MailError) as error:
        return dict.fromkeys(recipients, _explain(error, server, sending))
    return {name: _reply(code, text, server) for name, (code, text) in refused.items()}


def _connect(server: Server) -> smtplib.SMTP:
    # Without a name of its own, smtplib looks up this machine's and announces it.
    name = "[127.0.0.1]"
    if server.tls_first:
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(
            server.host, server.port, name, timeout=server.timeout, context=context
        )
    return smtplib.SMTP(server.host, server.port, name, timeout=server.timeout)


def _secure(smtp: smtplib.SMTP, server: Server) -> None:
    smtp.ehlo_or_helo_if_needed()
    if server.tls_first:
        return
    if smtp.has_extn("starttls"):
        smtp.starttls(context=ssl.create_default_context())
        smtp.ehlo()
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
    if (server.user + server.password).isascii():
        smtp.login(server.user, server.password)
        return
    code, text = smtp.docmd("AUTH", f"PLAIN {_tokens(server)[0]}")  # smtplib only logs in in ASCII
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, text)


def _tokens(server: Server) -> list[str]:
    """The password as the PLAIN and LOGIN mechanisms send it."""
    forms = (f"\0{server.user}\0{server.password}", server.password)
    return [base64.b64encode(form.encode(errors="surrogateescape")).decode() for form in forms]


def _reply(code: int, text: bytes | str, server: Server, remedy: str = "") -> Failure:
    said = text.decode(errors="replace") if isinstance(text, bytes) else text
    for secret in (*_tokens(server), server.password) if server.password else ():
        said = said.replace(secret, "***")  # some servers quote what they were sent
    said = "".join(c if c.isprintable() else " " for c in said[:300])
    return Failure(f'{server} answered "{code} {said}".{remedy}', temporary=400 <= code < 500)


def _explain(error: Exception, server: Server, sending: bool) -> Failure:
    if isinstance(error, MailError):
        return Failure(str(error))
    if isinstance(error, smtplib.SMTPAuthenticationError):
        remedy = f" Check the user in {URL}, and {PASSWORD}."
        return _reply(error.smtp_code, error.smtp_error, server, remedy)
    if isinstance(error, smtplib.SMTPResponseException):
        return _reply(error.smtp_code, error.smtp_error, server)
    if isinstance(error, ssl.SSLCertVerificationError):
        return Failure(
            f"the certificate of {server} is not trusted ({error.verify_message}). Check the "
            f"host in {URL}; for a private authority, point SSL_CERT_FILE at its certificate."
        )
    # Not retried: the server may have taken the mail before it fell silent.
    doubt = " The mail may yet arrive; ask before sending it again." if sending else ""
    if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
        remedy = doubt or f" Check {URL} (port 465 needs smtps://), or raise {TIMEOUT}."
        return Failure(f"{server} did not answer within {server.timeout:g} seconds.{remedy}")
    return Failure(f"the connection to {server} failed ({error}).{doubt or f' Check {URL}.'}")

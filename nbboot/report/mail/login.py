"""Log in to an SMTP server with a password or an OAuth token, and keep both out of messages."""

import base64
import smtplib

from nbboot.report.mail.settings import Server

LONGEST_COMMAND = 510  # RFC 5321; a longer response waits until the server asks for it
ASKING, ACCEPTED = 334, 235


def log_in(smtp: smtplib.SMTP, server: Server) -> None:
    if server.token:
        _authenticate(smtp, "XOAUTH2", _xoauth2(server))
    elif (server.user + server.password).isascii():
        smtp.login(server.user, server.password)
    else:  # smtplib only logs in in ASCII
        _authenticate(smtp, "PLAIN", _plain(server))


def without_secrets(text: str, server: Server) -> str:
    """Some servers quote what they were sent."""
    secrets = [_xoauth2(server), server.token] if server.token else []
    if server.password:
        secrets += [_plain(server), _encoded(server.password), server.password]
    for secret in secrets:
        text = text.replace(secret, "***")
    return text


def _authenticate(smtp: smtplib.SMTP, mechanism: str, response: str) -> None:
    if len(f"AUTH {mechanism} {response}") <= LONGEST_COMMAND:
        code, text = smtp.docmd("AUTH", f"{mechanism} {response}")
    else:
        code, text = smtp.docmd("AUTH", mechanism)
        if code == ASKING:
            code, text = smtp.docmd(response)
    if code == ASKING:  # XOAUTH2 sends details first, and its refusal after an empty line
        code, text = smtp.docmd("")
    if code != ACCEPTED:
        raise smtplib.SMTPAuthenticationError(code, text)


def _plain(server: Server) -> str:
    return _encoded(f"\0{server.user}\0{server.password}")


def _xoauth2(server: Server) -> str:
    return _encoded(f"user={server.user}\1auth=Bearer {server.token}\1\1")


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()

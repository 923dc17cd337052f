"""Log in to an SMTP server with a password or an OAuth token, and keep both out of messages."""

import base64
import hmac
import smtplib

from nbboot.report.mail.settings import Server

LONGEST_COMMAND = 510  # RFC 5321; a longer response waits until the server asks for it
ASKING, ACCEPTED = 334, 235
FOR_PASSWORDS = frozenset({"PLAIN", "LOGIN", "CRAM-MD5"})


def log_in(smtp: smtplib.SMTP, server: Server) -> None:
    offered = smtp.esmtp_features["auth"].upper().split()
    if server.token:
        _authenticate(smtp, "XOAUTH2", _xoauth2(server))
    elif (server.user + server.password).isascii():
        smtp.login(server.user, server.password)
    elif "PLAIN" in offered:  # smtplib only logs in in ASCII
        _authenticate(smtp, "PLAIN", _plain(server))
    elif "LOGIN" in offered:
        _converse(smtp, "AUTH LOGIN", _encoded(server.user), _encoded(server.password))
    else:
        code, challenge = smtp.docmd("AUTH", "CRAM-MD5")
        if code != ASKING:
            raise smtplib.SMTPAuthenticationError(code, challenge)
        proof = hmac.digest(_bytes(server.password), base64.b64decode(challenge), "md5")
        _converse(smtp, _encoded(f"{server.user} {proof.hex()}"))


def without_secrets(text: str, server: Server) -> str:
    """Some servers quote what they were sent."""
    secrets = [_xoauth2(server), server.token] if server.token else []
    if server.password:
        secrets += [_plain(server), _encoded(server.password), server.password]
    for secret in secrets:
        text = text.replace(secret, "***")
    return text


def _authenticate(smtp: smtplib.SMTP, mechanism: str, response: str) -> None:
    # XOAUTH2 sends details first, and its refusal after an empty line.
    if len(command := f"AUTH {mechanism} {response}") <= LONGEST_COMMAND:
        _converse(smtp, command, "")
    else:
        _converse(smtp, f"AUTH {mechanism}", response, "")


def _converse(smtp: smtplib.SMTP, *lines: str) -> None:
    """Send one line after another, for as long as the server asks for more."""
    for line in lines:
        code, text = smtp.docmd(line)
        if code != ASKING:
            break
    if code != ACCEPTED:
        raise smtplib.SMTPAuthenticationError(code, text)


def _plain(server: Server) -> str:
    return _encoded(f"\0{server.user}\0{server.password}")


def _xoauth2(server: Server) -> str:
    return _encoded(f"user={server.user}\1auth=Bearer {server.token}\1\1")


def _encoded(text: str) -> str:
    return base64.b64encode(_bytes(text)).decode()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")

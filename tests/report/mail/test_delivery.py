import asyncio
import base64
import socket
import traceback

import pytest
from aiosmtpd.smtp import AuthResult

from nbboot.report.mail import MailError, send

ANA, BO, CY = "ana@example.org", "bo@example.org", "cy@example.org"

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")


def accepting(password, logins):
    def authenticate(server, session, envelope, mechanism, given):
        logins.append(given.login.decode())
        secret = given.password.decode()
        token = base64.b64encode(b"\0" + given.login + b"\0" + given.password).decode()
        if secret == password:
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 Not {secret} or {token}")

    return authenticate


def test_plain_mail_reaches_loopback(serve, page):
    mailbox = serve()
    send(page, [f"Ana Ruíz <{ANA}>", f"{BO}; {ANA}"])
    (envelope,) = mailbox.envelopes
    assert (envelope.mail_from, envelope.rcpt_tos) == ("lab@example.org", [ANA, BO])
    assert mailbox.received()["To"] == f"Ana Ruíz <{ANA}>, {BO}"
    assert envelope.content.isascii()


@pytest.mark.parametrize("password", ["s3cret /:@", "contraseña"])
def test_starttls_with_login(serve, certificate, page, monkeypatch, password):
    logins = []
    mailbox = serve(
        "smtp://me@example.org@127.0.0.1",
        tls_context=certificate(),
        auth_required=True,
        authenticator=accepting(password, logins),
    )
    monkeypatch.setenv("NBBOOT_SMTP_PASSWORD", password)
    monkeypatch.delenv("NBBOOT_MAIL_FROM")
    send(page, ANA)
    assert (logins, mailbox.encrypted) == (["me@example.org"], [True])
    assert mailbox.received()["From"] == "me@example.org"
    assert password.encode() not in mailbox.envelopes[0].content


def test_smtps(serve, certificate, page):
    mailbox = serve("smtps://127.0.0.1", ssl_context=certificate())
    send(page, ANA)
    assert mailbox.encrypted == [True]


@pytest.mark.parametrize("flaw", [{"trusted": False}, {"name": "other.example.org"}])
@pytest.mark.parametrize(("scheme", "option"), [("smtp", "tls_context"), ("smtps", "ssl_context")])
def test_a_bad_certificate_stops_the_mail(serve, certificate, page, flaw, scheme, option):
    mailbox = serve(f"{scheme}://127.0.0.1", **{option: certificate(**flaw)})
    with pytest.raises(MailError, match=r"certificate .* is not trusted"):
        send(page, ANA)
    assert mailbox.asked == []


@pytest.mark.parametrize("host", ["mail.example.org", "localhost.example.org", "192.0.2.1"])
def test_nothing_goes_unencrypted_to_another_machine(serve, page, monkeypatch, host):
    logins = []
    mailbox = serve(
        f"smtp://me@{host}", auth_require_tls=False, authenticator=accepting("s3cret", logins)
    )
    monkeypatch.setenv("NBBOOT_SMTP_PASSWORD", "s3cret")
    # The test's own server stands in for the host, which is never looked up or contacted.
    connect = socket.create_connection
    monkeypatch.setattr(
        socket, "create_connection", lambda to, *rest: connect(("127.0.0.1", to[1]), *rest)
    )
    with pytest.raises(MailError, match="offers no encryption"):
        send(page, ANA)
    assert (logins, mailbox.asked) == ([], [])


def test_a_wrong_password_is_never_shown(serve, certificate, page, monkeypatch):
    serve("smtp://me@127.0.0.1", tls_context=certificate(), authenticator=accepting("right", []))
    monkeypatch.setenv("NBBOOT_SMTP_PASSWORD", "hunter2")
    with pytest.raises(
        MailError, match=r"535 Not \*\*\* or \*\*\*.*NBBOOT_SMTP_PASSWORD"
    ) as caught:
        send(page, ANA)
    shown = traceback.TracebackException.from_exception(caught.value, capture_locals=True)
    assert "hunter2" not in "".join(shown.format())


@pytest.mark.parametrize("step", [ANA, "DATA"])
def test_a_temporary_refusal_is_retried(serve, page, step):
    mailbox = serve()
    mailbox.replies[step] = ["451 Try later"] * 2
    send(page, ANA)
    assert [envelope.rcpt_tos for envelope in mailbox.envelopes] == [[ANA]]


def test_retries_are_bounded(serve, page):
    mailbox = serve()
    mailbox.replies["DATA"] = ["451 Try later"] * 9
    before = page.read_bytes()
    with pytest.raises(MailError, match=r"after 3 attempts.*451 Try later"):
        send(page, ANA)
    assert mailbox.asked.count("DATA") == 3
    assert page.read_bytes() == before


def test_refused_recipients_are_named_and_nobody_is_mailed_twice(serve, page):
    mailbox = serve()
    mailbox.replies = {BO: ["550 No such user"], CY: ["450 Greylisted"]}
    with pytest.raises(MailError, match=f"did not reach {BO}: .*550 No such user") as caught:
        send(page, [ANA, BO, CY])
    assert (caught.value.refused, caught.value.delivered) == ([BO], [ANA, CY])
    assert [envelope.rcpt_tos for envelope in mailbox.envelopes] == [[ANA], [CY]]
    assert mailbox.asked.count(BO) == 1


def test_a_server_that_leaves_among_the_recipients_has_reached_none(serve, page):
    mailbox = serve()
    mailbox.replies[BO] = ["421 Shutting down"]
    send(page, [ANA, BO, CY])
    assert [envelope.rcpt_tos for envelope in mailbox.envelopes] == [[ANA, BO, CY]]


def test_a_server_that_hangs_on_the_mail_is_not_sent_it_again(serve, page, monkeypatch):
    mailbox = serve()
    mailbox.replies["DATA"] = [lambda: asyncio.sleep(60)]
    monkeypatch.setenv("NBBOOT_SMTP_TIMEOUT", "1")
    with pytest.raises(MailError, match=r"did not answer within 1 seconds.*may yet arrive"):
        send(page, ANA)
    assert mailbox.asked.count("DATA") == 1


def test_a_silent_port_and_a_closed_one(page, monkeypatch):
    monkeypatch.setenv("NBBOOT_SMTP_TIMEOUT", "0.2")
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        monkeypatch.setenv("NBBOOT_SMTP_URL", f"smtp://127.0.0.1:{own.getsockname()[1]}")
        with pytest.raises(MailError, match=r"connection to 127\.0\.0\.1:\d+ failed"):
            send(page, ANA)
        own.listen()
        with pytest.raises(MailError, match="did not answer"):
            send(page, ANA)

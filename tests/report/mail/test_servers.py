"""What particular servers ask for: a full greeting, OAuth, and addresses beyond ASCII."""

import base64
import hmac
import os
import socket
import threading
import traceback
from contextlib import contextmanager, suppress

import pytest
from aiosmtpd.smtp import SMTP, AuthResult

from nbboot.report.mail import MailError, send

ANA, JOSE = "ana@example.org", "josé@example.org"

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")


@pytest.mark.parametrize(
    ("machine", "greeting"),
    [
        ("lab7.example.edu", "lab7.example.edu"),
        *((name, "example.org") for name in ("laptop", "localhost.localdomain", "10.0.0.7")),
        *((name, "example.org") for name in ("1.0.0.127.in-addr.arpa", "josé.local")),
    ],
)
def test_the_greeting_is_a_full_host_name(serve, page, monkeypatch, machine, greeting):
    mailbox = serve()
    monkeypatch.setattr(socket, "getfqdn", lambda: machine)
    send(page, ANA)
    assert mailbox.greetings == [greeting]


@pytest.mark.parametrize("replies", [["421 Busy"] * 2, [None, "421 Busy"]], ids=["first", "in TLS"])
def test_a_421_at_ehlo_is_retried(serve, certificate, page, replies):
    mailbox = serve(tls_context=certificate())
    mailbox.replies["EHLO"] = list(replies)
    send(page, ANA)
    assert (len(mailbox.envelopes), len(mailbox.greetings)) == (1, 4)


def test_a_421_in_place_of_the_welcome_is_retried(serve, page):
    turned_away = []

    class Busy(SMTP):
        async def push(self, status):
            if status.startswith("220") and turned_away:
                status = turned_away.pop()
            await super().push(status)

    mailbox = serve(server=Busy)
    turned_away += ["421 Busy"] * 5
    with pytest.raises(MailError, match=r"after 3 attempts.*421 Busy"):
        send(page, ANA)
    send(page, ANA)
    assert (len(mailbox.envelopes), turned_away) == (1, [])


def oauth_server(token, heard):
    class OAuth(SMTP):
        line_length_limit = 4096

        async def auth_XOAUTH2(self, server, words):
            given = base64.b64decode(words[1]) if words[1:] else await self.challenge_auth("")
            heard.append(given)
            if given == f"user=me@example.org\1auth=Bearer {token}\1\1".encode():
                return AuthResult(success=True)
            await self.challenge_auth('{"status":"401"}')
            quoted = f"{given.split()[-1][:-2].decode()} or {base64.b64encode(given).decode()}"
            return AuthResult(success=False, handled=False, message=f"535 Not {quoted}")

    return OAuth


@pytest.mark.parametrize("token", ["ya29.short", "eyJ0" * 500], ids=["short", "long"])
def test_a_token_logs_in_by_xoauth2(serve, certificate, page, monkeypatch, token):
    mailbox = serve(
        "smtp://me@example.org@127.0.0.1",
        server=oauth_server(token, []),
        tls_context=certificate(),
        auth_required=True,
    )
    monkeypatch.setenv("NBBOOT_SMTP_TOKEN", f"{token}\n")
    monkeypatch.setenv("NBBOOT_SMTP_PASSWORD", "no longer taken")
    send(page, ANA)
    assert mailbox.encrypted == [True]
    assert token.encode() not in mailbox.envelopes[0].content


def test_a_refused_token_is_never_shown(serve, certificate, page, monkeypatch):
    serve("smtp://me@127.0.0.1", server=oauth_server("right", []), tls_context=certificate())
    monkeypatch.setenv("NBBOOT_SMTP_TOKEN", "hunter2")
    with pytest.raises(MailError, match=r"535 Not \*\*\* or \*\*\*.*TOKEN.*expired") as caught:
        send(page, ANA)
    shown = traceback.TracebackException.from_exception(caught.value, capture_locals=True)
    assert "hunter2" not in "".join(shown.format())


def test_a_token_never_goes_unencrypted_to_another_machine(serve, page, monkeypatch):
    heard = []
    serve("smtp://me@127.0.0.1", server=oauth_server("a", heard), auth_require_tls=False)
    monkeypatch.setenv("NBBOOT_SMTP_TOKEN", "a")
    monkeypatch.setattr("nbboot.report.mail.settings.Server.is_loopback", False)
    with pytest.raises(MailError, match="offers no encryption"):
        send(page, ANA)
    assert heard == []


def test_a_server_without_xoauth2_is_named_so(serve, certificate, page, monkeypatch):
    serve("smtp://me@127.0.0.1", tls_context=certificate())
    monkeypatch.setenv("NBBOOT_SMTP_TOKEN", "a")
    with pytest.raises(MailError, match="does not offer XOAUTH2"):
        send(page, ANA)


def test_addresses_beyond_ascii_go_by_smtputf8(serve, page, monkeypatch):
    mailbox = serve(enable_SMTPUTF8=True)
    monkeypatch.setenv("NBBOOT_MAIL_FROM", "研究@example.org")
    send(page, [f"José <{JOSE}>", "a@straße.example"])
    (envelope,) = mailbox.envelopes
    assert (envelope.mail_from, envelope.smtp_utf8) == ("研究@example.org", True)
    assert envelope.rcpt_tos == [JOSE, "a@straße.example"]
    assert f"To: José <{JOSE}>, a@straße.example\r\n".encode() in envelope.content


def test_without_smtputf8_only_those_addresses_are_refused(serve, page, monkeypatch):
    mailbox = serve(enable_SMTPUTF8=False)
    with pytest.raises(MailError, match=f"did not reach {JOSE}: .* SMTPUTF8") as caught:
        send(page, [JOSE, ANA, "bo@bücher.example"])
    (envelope,) = mailbox.envelopes
    assert caught.value.delivered == envelope.rcpt_tos == [ANA, "bo@xn--bcher-kva.example"]
    assert envelope.content.isascii()
    monkeypatch.setenv("NBBOOT_MAIL_FROM", JOSE)
    with pytest.raises(MailError, match=r"SMTPUTF8.*Send from another address"):
        send(page, ANA)
    assert len(mailbox.envelopes) == 1


@pytest.mark.parametrize("offered", ["PLAIN", "LOGIN", "CRAM-MD5"])
def test_a_password_beyond_ascii_logs_in_as_the_server_offers(serve, page, monkeypatch, offered):
    user, password = "josé".encode(), "contraseña 二".encode()

    class Challenging(SMTP):
        async def auth_CRAM__MD5(self, server, words):
            proof = hmac.new(password, b"<1@test>", "md5").hexdigest().encode()
            answer = await self.challenge_auth("<1@test>")
            return AuthResult(success=answer == user + b" " + proof, handled=False)

    mailbox = serve(
        "smtp://jos%C3%A9@127.0.0.1",
        server=Challenging,
        auth_require_tls=False,
        auth_exclude_mechanism={"PLAIN", "LOGIN", "CRAM-MD5"} - {offered},
        authenticator=lambda *seen: AuthResult(success=seen[-1] == (user, password), handled=False),
    )
    monkeypatch.setenv("NBBOOT_SMTP_PASSWORD", "otra señal")
    with pytest.raises(MailError, match=r"535.*NBBOOT_SMTP_PASSWORD"):
        send(page, ANA)
    monkeypatch.setenv("NBBOOT_SMTP_PASSWORD", password.decode())
    send(page, ANA)
    assert len(mailbox.envelopes) == 1


def test_a_refused_mechanism_gives_way_to_the_next(serve, page, monkeypatch):
    def only_login(server, session, envelope, mechanism, data):
        return AuthResult(success=mechanism == "LOGIN", handled=False)

    mailbox = serve("smtp://me@127.0.0.1", auth_require_tls=False, authenticator=only_login)
    monkeypatch.setenv("NBBOOT_SMTP_PASSWORD", "s3cret")
    send(page, ANA)
    assert len(mailbox.envelopes) == 1


def test_a_server_that_takes_no_password_is_named_so(serve, page, monkeypatch):
    only_oauth = {"auth_require_tls": False, "auth_exclude_mechanism": ["PLAIN", "LOGIN"]}
    serve("smtp://me@127.0.0.1", server=oauth_server("a", []), **only_oauth)
    monkeypatch.setenv("NBBOOT_SMTP_PASSWORD", "s3cret")
    with pytest.raises(MailError, match=r"takes no password.*NBBOOT_SMTP_TOKEN"):
        send(page, ANA)


@contextmanager
def slow_line(monkeypatch, pause):
    """Stand before the server, pass on its answers, and rest after each 64 KB on the way to it."""
    url, _, port = os.environ["NBBOOT_SMTP_URL"].rpartition(":")
    over = threading.Event()

    def carry(source, sink, pause):
        with suppress(OSError), source, sink:
            passed = 0
            while not over.is_set() and (block := source.recv(16_384)):
                sink.sendall(block)
                rests, passed = divmod(passed + len(block), 65_536)
                over.wait(rests * pause)

    def relay(listener):
        client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", int(port)))
        threading.Thread(target=carry, args=(server, client, 0), daemon=True).start()
        carry(client, server, pause)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65_536)
        monkeypatch.setenv("NBBOOT_SMTP_URL", f"{url}:{listener.getsockname()[1]}")
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        try:
            yield
        finally:
            over.set()


@pytest.fixture
def large_page(page):
    page.write_text(f"{page.read_text()}<!--{'x' * 1_500_000}-->")
    return page


def test_a_slow_line_may_take_longer_than_the_time_out(serve, large_page, monkeypatch):
    mailbox = serve()
    monkeypatch.setenv("NBBOOT_SMTP_TIMEOUT", "1.5")
    with slow_line(monkeypatch, 0.08):
        send(large_page, ANA)
    (attached,) = mailbox.received().iter_attachments()
    assert attached.get_payload(decode=True) == large_page.read_bytes()


def test_a_mail_that_broke_off_is_known_not_to_arrive(serve, large_page, monkeypatch):
    mailbox = serve()
    monkeypatch.setenv("NBBOOT_SMTP_TIMEOUT", "0.5")
    with slow_line(monkeypatch, 60), pytest.raises(MailError, match="did not answer") as caught:
        send(large_page, ANA)
    assert "may yet arrive" not in str(caught.value) and mailbox.envelopes == []

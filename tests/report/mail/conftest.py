import base64
import email
import email.policy
import io
import socket
import ssl
from html import escape

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP
from PIL import Image

from nbboot.report.mail import smtp as mail_smtp


class Mailbox:
    """Keeps what it is sent. `replies` holds scripted answers for an address or for "DATA"."""

    def __init__(self):
        self.envelopes, self.encrypted, self.asked, self.replies = [], [], [], {}
        self.greetings = []

    def scripted(self, key):
        self.asked.append(key)
        return self.replies[key].pop(0) if self.replies.get(key) else None

    async def handle_EHLO(self, server, session, envelope, name, responses):
        self.greetings.append(name)
        if self.replies.get("EHLO") and (reply := self.replies["EHLO"].pop(0)):
            server.loop.call_later(0.001, server.transport.close)
            return [reply]
        session.host_name = name
        return responses

    async def handle_RCPT(self, server, session, envelope, address, options):
        if reply := self.scripted(address):
            return reply
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if reply := self.scripted("DATA"):
            return await reply() if callable(reply) else reply
        self.envelopes.append(envelope)
        self.encrypted.append(server.transport.get_extra_info("ssl_object") is not None)
        return "250 OK"

    def received(self):
        (envelope,) = self.envelopes
        return email.message_from_bytes(envelope.content, policy=email.policy.default)


@pytest.fixture(autouse=True)
def settings(monkeypatch):
    for name in ("URL", "PASSWORD", "TOKEN", "TIMEOUT"):
        monkeypatch.delenv(f"NBBOOT_SMTP_{name}", raising=False)
    monkeypatch.setenv("NBBOOT_MAIL_FROM", "Lab <lab@example.org>")
    monkeypatch.setattr(mail_smtp, "PAUSES", (0.01, 0.01))


@pytest.fixture
def serve(monkeypatch):
    """Start an SMTP server on loopback and point the settings at it."""
    controllers = []

    def start(url="smtp://127.0.0.1", server=SMTP, **options):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        mailbox = Mailbox()
        controller = Controller(mailbox, "127.0.0.1", port, server_hostname="test", **options)
        controller.factory = lambda: server(mailbox, **controller.SMTP_kwargs)
        controller.start()
        controllers.append(controller)
        monkeypatch.setenv("NBBOOT_SMTP_URL", f"{url}:{port}")
        return mailbox

    yield start
    for controller in controllers:
        controller.stop()


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    def issue(name="127.0.0.1", trusted=True):
        authority = trustme.CA()
        if trusted:
            authority.cert_pem.write_to_path(tmp_path / "authority.pem")
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        return context

    return issue


@pytest.fixture
def write_page(tmp_path):
    """The least that counts as a report: one chart meant for the mail, and one that is not."""

    def write(text="Braking distance", cautions=1, name="report.html"):
        png = io.BytesIO()
        Image.new("RGB", (300, 100), "teal").save(png, "png")
        text, source = escape(text), base64.b64encode(png.getvalue()).decode()
        chart = f'<img src="data:image/png;base64,{source}" alt="{text}"><figcaption>{text}'
        (tmp_path / name).write_text(
            f'<!DOCTYPE html><meta name="generator" content="nbboot"><title>{text}</title>'
            f'<section id="verdict"><p>Expect an error of 15.</p><p>{text}</p></section>'
            f'<section id="cautions"><ul>{f"<li>Few rows: {text}</li>" * cautions}</ul></section>'
            f"<figure data-mail>{chart}</figcaption></figure><figure>{chart}</figcaption></figure>",
            encoding="utf-8",
        )
        return tmp_path / name

    return write


@pytest.fixture
def page(write_page):
    return write_page()

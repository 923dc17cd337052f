import email
import email.policy
import json

import pytest
from bs4 import BeautifulSoup

from nbboot import InputError
from nbboot.report.mail import check, send

ANA = "ana@example.org"
HOSTILE = [
    "<script>alert(1)</script>",
    '</title></script>"it\'s"',
    "{{ 7*7 }} {% raw %} *a* $x$ a.b",
    "Año 二 😀 " * 9 + "end",
    "one\r\nBcc: eve@example.org",
    "=?utf-8?q?one=0D=0ABcc:_eve@example.org?=",
    "one\u2028two\x85three",
    "x" * 150,
]


def draft(page, to=ANA):
    send(page, to, eml=page.with_name("draft.eml"))
    raw = page.with_name("draft.eml").read_bytes()
    assert max(map(len, raw.splitlines())) < 200
    return email.message_from_bytes(raw, policy=email.policy.default)


def test_the_parts_of_the_message(serve, page):
    mailbox = serve()
    send(page, ANA)
    message = mailbox.received()
    assert [(p.get_content_type(), p.get_content_disposition()) for p in message.walk()] == [
        ("multipart/mixed", None),
        ("multipart/alternative", None),
        ("text/plain", None),
        ("multipart/related", None),
        ("text/html", None),
        ("image/png", "inline"),
        ("text/html", "attachment"),
    ]
    assert message["Date"].datetime and message["Message-ID"].endswith("@example.org>")
    assert "X-Unsent" not in message
    *_, text, _, html, image, attached = message.walk()
    assert attached.get_payload(decode=True) == page.read_bytes()
    for part in (text, html):
        assert "Expect an error of 15." in part.get_content()
        assert "Few rows: Braking distance" in part.get_content()
    body = BeautifulSoup(html.get_content(), "html.parser")
    assert f"<{body.img['src'].removeprefix('cid:')}>" == image["Content-ID"]
    assert not body.select("style, script, svg, link, div")


def test_a_draft_needs_no_settings(page, monkeypatch):
    monkeypatch.delenv("NBBOOT_MAIL_FROM")
    message = draft(page, iter(['"Ruiz, Ana" <ana@bücher.example>']))
    assert (message["X-Unsent"], message["From"]) == ("1", None)
    assert message["To"] == '"Ruiz, Ana" <ana@xn--bcher-kva.example>'


@pytest.mark.parametrize("last", [ANA, "josé@example.org"])
def test_a_long_list_of_names_keeps_every_recipient(page, monkeypatch, last):
    names = ["José Ñúñez", "Müller, Jürgen", "Berg, Cy (lab)", "李雷", "Ann " * 20 + "Lee, Dr."]
    monkeypatch.setenv("NBBOOT_MAIL_FROM", f'"{names[-1]}" <lab@example.org>')
    for length in range(1, 60, 6):
        people = [(name, f"{'x' * length}{i}@example.org") for i, name in enumerate(names)]
        draft(page, [*(f'"{name}" <{address}>' for name, address in people), last])
        text = page.with_name("draft.eml").read_text(encoding="utf-8")
        message = email.message_from_string(text, policy=email.policy.default)
        found = [(to.display_name, to.addr_spec) for to in message["To"].addresses]
        assert found == [*people, ("", last)]
        assert [sender.display_name for sender in message["From"].addresses] == names[-1:]


@pytest.mark.parametrize("text", HOSTILE)
def test_text_stays_text(write_page, text):
    page = write_page(text, name=text.replace("/", "")[:60] + ".html")
    message, line = draft(page), " ".join(text.split())
    assert message["Subject"] == line
    assert not any("Bcc" in part or part.defects for part in message.walk())
    assert line in message.get_body(["plain"]).get_content()
    body = BeautifulSoup(message.get_body(["html"]).get_content(), "html.parser")
    assert (body.h1.text, body.img["alt"], body.script) == (line, line, None)
    (attached,) = message.iter_attachments()
    assert attached.get_filename() in body.select("td")[-1].text
    assert attached.get_filename().isprintable() and attached.get_filename().endswith(".html")


@pytest.mark.parametrize(
    ("text", "cautions"), [("'<😀" * 9_000, 20), ("a", 2_000)], ids=["long", "many"]
)
def test_the_body_stays_under_100_kb_on_the_wire(write_page, text, cautions):
    body = draft(write_page(text, cautions)).get_body(["html"])
    assert len(body.as_bytes()) < 100_000
    assert "The attached report has" in body.get_content()


def test_only_a_page_by_nbboot_is_sent(serve, page, tmp_path):
    mailbox = serve()
    others = {
        "report.ipynb": json.dumps({"cells": [page.read_text().replace('"', "'")]}).encode(),
        "report.nc": b"\x89HDF\r\n\x1a\n",
        "other.html": b"<!DOCTYPE html><title>Payroll</title>",
        "empty.html": b"",
    }
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match="not a page written by nbboot"):
            send(tmp_path / name, ANA)
    with pytest.raises(InputError, match="cannot be read"):
        send(tmp_path / "absent.html", ANA)
    with pytest.raises(InputError, match="Give the path of a page"):
        send({}, ANA)
    assert mailbox.asked == []


def test_a_draft_is_no_more_open_than_its_page(page):
    draft(page)
    page.chmod(0o600)
    assert draft(page, "ñ@example.org")
    assert page.with_name("draft.eml").stat().st_mode & 0o777 == 0o600


def test_a_draft_never_replaces_the_report(page):
    with pytest.raises(InputError, match="would be lost"):
        send(page, ANA, eml=page)
    assert page.read_text().startswith("<!DOCTYPE")


@pytest.mark.parametrize(
    "to",
    [
        *("", [], None, 5, "ana", "ana@", "a b@example.org", "a@b@example.org", "a@example..org"),
        *(f"{ANA} bo@example.org", f"{ANA}\nBcc: eve@example.org", f"A\nB <{ANA}>", [ANA, "bo"]),
        *("ñ\xa0@example.org", "a@ex\u2100mple.org", f"Ana <{ANA}"),
    ],
)
def test_bad_addresses_are_refused(to, tmp_path):
    with pytest.raises(InputError, match=r"^to=.*ana@example\.org"):
        check(to, eml=tmp_path / "draft.eml")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("SMTP_URL", "", "is not set.*--eml"),
        ("SMTP_URL", "localhost:25", "is not valid"),
        ("SMTP_URL", "http://localhost", "is not valid"),
        ("SMTP_URL", "smtp://localhost:hunter2", "is not valid"),
        ("SMTP_URL", "me:hunter2@localhost", "is not valid"),
        ("SMTP_URL", "smtp://me:hunter2@localhost", "holds a password"),
        ("SMTP_URL", "smtp://me:12/hunter2#@localhost", "holds a password"),
        ("SMTP_URL", "smtp://me@localhost", "NBBOOT_SMTP_PASSWORD is not set"),
        ("SMTP_TOKEN", "hunter2", "names no user"),
        ("MAIL_FROM", "", "is not set"),
        ("MAIL_FROM", "lab", "is not a mail address"),
        ("SMTP_TIMEOUT", "soon", "is not valid"),
    ],
)
def test_bad_settings_are_named(monkeypatch, name, value, message):
    monkeypatch.setenv("NBBOOT_SMTP_URL", "smtp://localhost")
    monkeypatch.setenv(f"NBBOOT_{name}", value)
    with pytest.raises(InputError, match=f"NBBOOT_{name}.*{message}") as caught:
        check(ANA)
    assert "hunter2" not in "".join(map(str, (caught.value, caught.value.__context__)))

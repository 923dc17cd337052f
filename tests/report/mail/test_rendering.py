import base64

import numpy as np
import pytest

import nbboot

TITLE = "Año <b>7</b> {{ trial }}"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 25)
    y = 4 * np.sin(1.5 * x) + rng.normal(size=25)
    ds = nbboot.validate(nbboot.Polynomial(range(6)), x, y, replicates=50, repeats=2, rng=0)
    return ds, ds.nbboot.report(tmp_path_factory.mktemp("report") / "sine.html", title=TITLE)


@pytest.fixture
def received(report, serve):
    mailbox = serve()
    nbboot.send(report[1], "ana@example.org")
    assert len(mailbox.received().get_body(["html"]).as_bytes()) < 100_000
    return report[0], mailbox.received()


@pytest.mark.parametrize("width", [375, 900])
def test_the_received_body_of_a_real_report_renders(received, browser, tmp_path, width):
    ds, message = received
    html = message.get_body(["html"]).get_content()
    images = [part for part in message.walk() if part.get_content_type() == "image/png"]
    for image in images:  # as a mail program resolves them
        data = base64.b64encode(image.get_content()).decode()
        html = html.replace(f"cid:{image['Content-ID'][1:-1]}", f"data:image/png;base64,{data}")
    tab = browser.new_page(viewport={"width": width, "height": 800})
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.set_content(html)
    tab.screenshot(path=tmp_path / "mail.png", full_page=True)

    assert requests == []
    assert tab.inner_text("h1") == message["Subject"] == TITLE
    shown = " ".join(tab.inner_text("body").split())
    for text in (ds.nbboot.verdict(), *(caution.message for caution in ds.nbboot.cautions[:1])):
        assert " ".join(text.split()) in shown
    loaded = tab.evaluate("[...document.images].filter(i => i.naturalWidth && i.alt).length")
    assert loaded == len(images) == 1
    assert tab.evaluate("document.documentElement.scrollWidth") <= width

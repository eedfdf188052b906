from http.client import HTTPConnection

import pytest

from envs.errors import SparringError
from evaluation.pages import page
from evaluation.pages.server import Server
from tests.browser import PHONE, assert_readable, find, resize, texts, wait_until

HOSTILE = "</script><b>$x"
SCRIPT = """
const { name, points } = await pageData();
const chart = new Chart({ title: name, xName: "time", xFormat: duration });
const status = element("p", "status");
document.body.append(chart.element, table([name], [[name]]), tiles([[name, name]]), status);
const band = points.map(([x, y]) => [x, y - 1, y + 1]);
chart.set([{ name, points, band }], { marks: [{ x: 60 }] });
follow(() => "news", (news) => void (status.textContent = news), () => (status.textContent = "?"),
       { everyMs: 20 });
"""


@pytest.fixture
def live_page(tmp_path):
    (script := tmp_path / "page.js").write_text(SCRIPT)
    data = {"name": HOSTILE, "points": [[0, 1], [60, float("nan")], [120, 12.5]]}
    return page(HOSTILE, [script], data, is_live=True)


def status_of(server, path="/", host=None):
    connection = HTTPConnection(*server.server_address)
    try:
        connection.request("GET", path, headers={"Host": host} if host else {})
        return connection.getresponse().status
    finally:
        connection.close()


def test_a_live_page_shows_its_data_as_text_and_outlasts_its_server(browser, live_page):
    def says(text):
        wait_until(browser, lambda: texts(browser, ".status") == [text])

    resize(browser, PHONE)
    with Server(live_page, {"/news": lambda query: "first"}) as server:
        browser.get(server.address)
        says("first")
    says("?")
    with Server(live_page, {"/news": lambda query: "second"}, server.port):
        says("second")
    assert [browser.title, *texts(browser, "h2, th, td, dt, dd")] == [HOSTILE] * 6
    assert texts(browser, "figcaption b") == ["12.5"] and "30 s" in texts(browser, "svg text")
    assert find(browser, ".line").get_attribute("d").count("M") == 2
    assert_readable(browser)


def test_the_server_is_on_loopback_and_answers_only_to_its_own_names_and_routes():
    with Server("", {"/news": lambda query: int(query.get("from", 0))}) as server:
        assert server.socket.getsockname()[0] == "127.0.0.1"
        for host in ("example.test", "127.0.0.1.example.test:80", "localhost:80@example.test"):
            assert status_of(server, "/news", host) == 403
        assert (status_of(server, "/other"), status_of(server, "/news?from=x")) == (404, 400)
        assert not server.has_viewer
        for host in (None, "localhost:8080", "LOCALHOST", "[::1]:1"):
            assert status_of(server, "/news", host) == 200
        assert server.has_viewer
        with pytest.raises(SparringError, match=f"port {server.port}.* Use another port"):
            Server("", {}, server.port)

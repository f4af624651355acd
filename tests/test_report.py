"""report.html in a real browser, with no network."""

import shutil
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import rege_bench as rb
from rege_bench.own_graph import report

HOSTILE = [
    "</script><script>window.hacked=1</script>",
    "<img src=x onerror='window.hacked=1'>",
    "\"'&amp;<!--",
    "@x $y {{7*7}} $$a^$$",
    "节点 \u2028é",
]
WHERE = """k => {
    const view = Bokeh.index.find_one(Bokeh.documents[0].get_model_by_name("map"));
    const data = Bokeh.documents[0].get_model_by_name("nodes").data, frame = view.frame;
    const box = view.el.getBoundingClientRect(), row = data.node.indexOf(k);
    const scale = (s) => Math.abs(s.compute(1) - s.compute(0));
    return {x: box.x + frame.x_scale.compute(data.x[row]),
            y: box.y + frame.y_scale.compute(data.y[row]),
            xUnit: scale(frame.x_scale), yUnit: scale(frame.y_scale)};
}"""


@pytest.fixture(scope="module")
def result():
    graph = nx.relabel_nodes(nx.karate_club_graph(), dict(enumerate(HOSTILE)))
    labels = [HOSTILE[club == "Officer"] for _, club in graph.nodes("club")]
    return rb.embed(graph, labels=labels, method=rb.Auto(experts=["place", "hops"], folds=2))


def test_the_page_works_offline_and_keeps_hostile_names_as_text(result, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    sync_api = pytest.importorskip("playwright.sync_api")
    result.save(tmp_path)
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, problems = browser.new_context(offline=True).new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r))
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        sync_api.expect(page.locator("body")).to_contain_text(result.verdict[0])

        for name in HOSTILE:
            page.fill("#search", name)
            page.press("#search", "Enter")
            assert page.text_content("#found").startswith(f"{name}: <")
        page.locator("#odd td button").first.click()
        assert page.text_content("#found").startswith(f"{result.anomalies(1)['node'][0]}: ")
        picked = page.evaluate("Bokeh.documents[0].get_model_by_name('picked').data.radius[0]")
        assert picked == pytest.approx(result.radius[result.oddness.argmax()])

        page.fill("#search", HOSTILE[1])
        page.press("#search", "Enter")
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 200)))")
        spot = page.evaluate(WHERE, HOSTILE[1])
        assert spot["xUnit"] == pytest.approx(spot["yUnit"], rel=0.01)
        page.mouse.move(spot["x"], spot["y"])
        sync_api.expect(page.locator(".bk-tooltip-content")).to_contain_text(HOSTILE[1])
        page.mouse.wheel(0, -300)
        page.wait_for_timeout(500)
        assert page.evaluate(WHERE, HOSTILE[1])["xUnit"] > 1.1 * spot["xUnit"]

        for order in (1, -1):
            page.click("#odd th:has-text('Degree')")
            degrees = list(map(int, page.locator("#odd td:nth-child(2)").all_text_contents()))
            assert degrees == sorted(result.degree)[::order]
        assert page.evaluate("window.hacked") is None and problems == []
        browser.close()


def test_a_large_graphs_page_draws_a_sample_with_every_listed_node(result, monkeypatch):
    monkeypatch.setattr(report, "MOST_ON_THE_MAP", 2)
    monkeypatch.setattr(report, "LISTED", 1)
    named = replace(result, nodes=[f"node-{k}." for k in range(34)])
    page, data = report.report_page(named).split('<script id="plot"')
    listed, drawn = (np.array([node in text for node in named.nodes]) for text in (page, data))
    assert drawn[listed].all() and 2 < drawn.sum() <= 8
    assert f"for {drawn.sum()} of the nodes" in page

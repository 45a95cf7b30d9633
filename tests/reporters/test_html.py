import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

import evalregistry as er
from evalregistry.reporters.style import printable

# Loads each report in frames of two widths, and writes down what the browser made of it.
PROBE = """<body><pre id="found"></pre>{frames}<script>onload = () => {{
  found.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {{
    const page = frame.contentDocument, root = page.documentElement;
    return {{
      name: frame.name, text: page.body.textContent, overflow: root.scrollWidth - root.clientWidth,
      active: page.querySelectorAll("script, a, img, link").length,
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
      plots: [...page.querySelectorAll("svg")].map(each => each.getBoundingClientRect().height),
    }};
  }}));
}}</script>"""


def families():
    random = np.random.default_rng(0)
    images = random.integers(0, 256, (2, 4, 16, 16, 3), np.uint8)
    numbers = {"target": [1, 2, 3, 3], "prediction": [1, 2, 2, 3]}
    sentences = ["고양이 가 매트 위 에 앉았다 " * 9, "a dog ran in the park"] * 2
    by = {"half": [*"aabb"]}
    yield "regression", er.evaluate(["rmse", "r2"], **numbers, by=by, worst=2)
    yield "clustering", er.evaluate(["ari", "nmi"], **numbers, by=by)
    yield "image", er.evaluate(["psnr", "ssim"], target=images[0], prediction=images[1], by=by)
    systems = {"old": sentences[::-1], "new": sentences}
    yield "text", er.compare(["bleu", "chrf"], target=sentences, systems=systems, worst=2)
    runs = {"old": {"q": {"a": 1, "b": 2}}, "new": {"q": {"a": 2, "b": 1}}}
    yield "ranking", er.compare(["ndcg@10", "map"], target={"q": {"a": 1}}, systems=runs)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_every_family_loads_in_chromium_wide_and_narrow(single, awkward, labels, tmp_path):
    results = {"classification": single, "awkward": awkward, **dict(families())}
    frames = ""
    for name, result in results.items():
        page = html.escape(result.render("html"))
        frames += "".join(
            f'<iframe name="{name}" width="{width}" srcdoc="{page}"></iframe>'
            for width in (1280, 340)
        )
    (probe := tmp_path / "probe.html").write_text(PROBE.format(frames=frames), "utf-8-sig")
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}/profile", probe.as_uri()]
    dumped = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    pages = json.loads(html.unescape(re.search('"found">(.*?)</pre>', dumped, re.DOTALL)[1]))
    assert len(pages) == 2 * len(results)
    for page in pages:
        first = results[page["name"]].results[0]
        assert (page["overflow"], page["active"], page["requests"]) == (0, 0, 0), page["name"]
        assert min(page["plots"]) > 50
        assert f"{first.value:.4f}" in page["text"] and first.signature[:40] in page["text"]
        if page["name"] == "awkward":
            assert all(printable(label) in page["text"] for label in labels)


def test_the_report_has_every_section_and_needs_no_network(single):
    page = single.render("html")
    headings = re.findall("<h2>(.*?)</h2>", page)
    assert {*headings} >= {"Plots", "Requirements", "Weakest slices", "By size", "Signatures"}
    assert "1 of 1 failed" in page
    assert not re.search(r"""(src|href)=["'](?!#|data:)|url\((?!#)|@import""", page)


def test_a_notebook_gets_tables_that_leave_its_page_alone(awkward):
    fragment = awkward._repr_html_()
    assert "<table>" in fragment and "&lt;script&gt;" in fragment and "<script" not in fragment
    rules = re.findall(r"([^{}]+)\{", re.search("<style>(.*?)</style>", fragment, re.DOTALL)[1])
    assert all(part.split()[0] == ".evalregistry" for rule in rules for part in rule.split(","))

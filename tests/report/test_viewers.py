"""Documents and pictures, opened in the programs that people read them with."""

import csv
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from documents import MARKUP, MARKUP_RULES
from playwright.sync_api import sync_playwright

import treerules

pytestmark = pytest.mark.viewers

OVERFLOWING = """() => {
    const boxes = [...document.querySelectorAll("svg rect[rx='3']")].map(each => each.getBoundingClientRect());
    const within = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1
        && a.top >= b.top - 2 && a.bottom <= b.bottom + 2;
    const texts = [...document.querySelector("svg").querySelectorAll("text")];
    const outside = texts.filter(text => !boxes.some(box => within(text.getBoundingClientRect(), box)));
    const wide = [...document.querySelectorAll("td, th, p")].filter(each => each.scrollWidth > each.clientWidth + 1);
    return [...outside, ...wide].map(each => each.textContent);
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def show(browser):
    """Opens a file, which must load nothing else and run nothing."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: events.append(message.text))

    def open_file(path):
        page.goto(path.as_uri())
        page.evaluate("document.fonts.ready")
        return page

    yield open_file
    assert events == []


def pages_of(pdf):
    text = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True)
    return ["".join(page.split()) for page in text.split("\f")[:-1]]


def converted(path, form):
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", form, "--outdir", path.parent / "converted", path],
        check=True,
    )
    return next((path.parent / "converted").iterdir())


@pytest.mark.parametrize("form", ["html", "docx"])
def test_sixty_rules_print_with_the_summary_and_a_failure_on_the_first_page(show, tmp_path, reference_data, form):
    data, path = reference_data / "credit" / "taiwan.csv", tmp_path / f"r.{form}"
    learned = treerules.train(data, "default.payment.next.month", prune="none", max_rules=60)
    rules = treerules.parse(learned.to_text() + "IF AGE<0 AND AGE>0 THEN 1")
    assert not rules.report(path, data, protected="SEX")
    if form == "html":
        page = show(path)
        page.pdf(path=(pdf := tmp_path / "r.pdf"), prefer_css_page_size=True)
        assert page.evaluate(OVERFLOWING) == [] and page.locator(".statement").count() == len(rules) + 1
    pages = pages_of(pdf if form == "html" else converted(path, "pdf"))
    assert "FAILED." in pages[0] and "noopinion" in pages[0] and pages[1].startswith("3.Howtherulesweremade")
    assert all(f"{number}/{len(pages)}" in page for number, page in enumerate(pages, 1))
    assert "Approvedby" in pages[-1]


def test_chinese_is_drawn_with_the_embedded_font(show, tmp_path, examples):
    treerules.load(examples / "loans.rules").report(tmp_path / "r.html", examples / "loans.csv")
    page = show(tmp_path / "r.html")
    assert page.title() == "个人贷款审批规则" and page.evaluate(OVERFLOWING) == []
    tools = page.context.new_cdp_session(page)
    tools.send("DOM.enable"), tools.send("CSS.enable")
    root = tools.send("DOM.getDocument")["root"]["nodeId"]
    nodes = tools.send("DOM.querySelectorAll", {"nodeId": root, "selector": "h1, p, td.plain, svg text"})["nodeIds"]
    fonts = [font for node in nodes for font in tools.send("CSS.getPlatformFontsForNode", {"nodeId": node})["fonts"]]
    assert len(fonts) > 100 and all(font["isCustomFont"] for font in fonts)
    page.click("nav a >> text=签署")
    assert page.locator(":target").inner_text().endswith("签署")


def test_markup_is_shown_and_not_run(show, tmp_path):
    rules = treerules.parse(MARKUP_RULES)
    rules.report(tmp_path / "r.html")
    page = show(tmp_path / "r.html")
    assert page.title() == MARKUP[1] and all(text in page.inner_text("body") for text in MARKUP)
    (tmp_path / "r.svg").write_text(rules.to_svg(), encoding="utf-8")
    assert show(tmp_path / "r.svg").evaluate(OVERFLOWING) == []


def test_graphviz_draws_users_text_as_it_is():
    svg = subprocess.check_output(["dot", "-Tsvg"], input=treerules.parse(MARKUP_RULES).to_dot().encode())
    texts = {each.text.replace("\xa0", " ") for each in ElementTree.fromstring(svg).iterfind(".//{*}text")}
    assert set(MARKUP) <= texts


@pytest.mark.parametrize("name", ["figures.xlsx", "figures.csv"])
def test_a_spreadsheet_runs_no_formula(tmp_path, name):
    treerules.parse('IF x>0 THEN "=6*7"').evaluate(pd.DataFrame({"x": [1]})).save(tmp_path / name)
    with converted(tmp_path / name, "csv").open(errors="replace") as file:
        assert list(csv.reader(file))[1][1].endswith("=6*7")

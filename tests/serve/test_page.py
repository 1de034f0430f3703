"""The page in real Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a server's page, which must throw nothing, break no policy and ask no other site."""
    faults, pages = [], []

    def open_page(server, **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: server.url in request.url or faults.append(request.url))
        page.goto(server.url)
        expect(page.locator("#source-name")).to_have_text("French")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def test_a_pivot_translation_by_keyboard(serve, visit):
    page = visit(serve())
    page.get_by_label("Languages").select_option(label="French → German")
    page.locator("#source").fill("Petit chat voit Zorglub demain.\n\nVieux cheval suit chien ici.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#translation")).to_have_text("Klein katze sieht Zorglub morgen. Alt pferd folgt hund hier.")
    expect(page.locator("#pivot")).to_have_text("Small cat sees Zorglub tomorrow. Old horse follows dog here.")
    expect(page.locator("#unknown li")).to_have_text(["Zorglub"])
    expect(page.locator("#translation mark")).to_have_text(["Zorglub"])

    for key in ["Tab"] * 3 + ["ArrowDown"] + ["Tab"] * 3:  # to the second sentence, and on to its first phrase
        page.keyboard.press(key)
    lit = page.locator("#stages dd").evaluate_all("rows => rows.map(row => row.querySelector('.linked').textContent)")
    assert [phrase.split()[0] for phrase in lit] == ["Vieux", "Old", "Alt"]

    for key in ("Tab", "Tab", "ArrowDown"):  # to the second alternative
        page.keyboard.press(key)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").press("Enter")
    assert download.value.suggested_filename == "translation.de.txt"
    saved = Path(download.value.path()).read_text(encoding="utf-8")
    assert saved == "Klein katze sieht Zorglub morgen.\n\nAlt pferd folgt köter hier."


def test_right_to_left_on_a_phone_where_markup_stays_text(serve, visit):
    page = visit(serve(), viewport={"width": 320, "height": 640}, is_mobile=True, has_touch=True, color_scheme="dark")
    page.get_by_label("Languages").select_option("en he")
    page.locator("#source").fill("Small cat sees bird tomorrow.\n<img src=x onerror=alert(1)> <b> " + "w" * 200)
    expect(page.locator("#translation span").first).to_have_text("קטן חתול רואה ציפור מחר.")
    expect(page.locator("#translation")).to_have_css("direction", "rtl")
    page.locator("#stages span").first.tap()
    expect(page.locator("#stages .linked").last).to_contain_text("קטן")
    page.locator("#translation span").last.tap()
    expect(page.locator("#stages")).to_contain_text("<img src=x onerror=alert(1)> <b>")
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_files_a_key_and_a_second_model(serve, visit, translators):
    page = visit(serve({"one": translators["fr-en"], "two": translators["fr-en"]}, key="sesame"))
    page.get_by_label("Model").select_option("two")
    file = {"name": "news.txt", "mimeType": "text/plain", "buffer": b"Petit chat voit oiseau demain.\r\n"}
    for key, place, expected in ("wrong", "#problem", "Invalid API key"), ("sesame", "#translation", "Small cat sees"):
        page.get_by_label("API key").fill(key)
        page.get_by_label("API key").blur()
        page.locator("#file").set_input_files(file)
        expect(page.locator(place)).to_contain_text(expected)
    dropped = "() => { const d = new DataTransfer(); d.items.add(new File(['<p>cheval</p>'], 'a.html')); return d }"
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(dropped)})
    expect(page.locator("#translation")).to_have_text("horse")
    expect(page.locator("#problem")).to_be_hidden()

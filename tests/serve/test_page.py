"""The page in real Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on PATH")
expect.set_options(timeout=15_000)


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


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").press("Enter")
    return download.value.suggested_filename, Path(download.value.path()).read_text(encoding="utf-8")


def open_file(page, name, text):
    page.locator("#file").set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def test_choices_and_edits_by_keyboard_outlive_changes_errors_and_reloads(serve, visit):
    page, text = visit(serve()), "Petit chat voit Zorglub demain.\n\n- Vieux cheval suit chien ici."
    sentences = page.locator("#translation > span")
    page.get_by_label("Languages").select_option(label="French → German")
    page.locator("#source").fill(text)
    page.keyboard.press("Control+Enter")
    expect(sentences).to_have_text(["Klein katze sieht Zorglub morgen.", "Alt pferd folgt hund hier."])
    expect(page.locator("#pivot")).to_have_text("Small cat sees Zorglub tomorrow. - Old horse follows dog here.")
    expect(page.locator("#unknown li, #translation mark")).to_have_text(["Zorglub"] * 2)

    an_edit = ["Tab", "Tab", "Tab", "Enter", "End", "Backspace", "!", "Enter"]
    an_alternative_of_the_next = ["ArrowDown", "Enter", "Tab", "Tab", "ArrowDown", "Enter"]
    for key in *an_edit, *an_alternative_of_the_next, "Tab":
        page.keyboard.press(key)
    expect(page.locator("#stages .linked")).to_have_text(["Vieux", "Old", "Alt"])
    page.keyboard.press("Escape")
    expect(sentences.last).to_be_focused()

    page.locator("#source").fill(f"Chat.\n {text} ")
    wanted = "translation.de.txt", "Katze.\n Klein katze sieht Zorglub morgen!\n\n- Alt pferd folgt köter hier. "
    expect(sentences).to_have_count(3)
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(sentences).to_have_count(3)
    page.route("**/explain", lambda route: route.abort())
    page.get_by_role("button", name="Translate").click()
    expect(page.locator("#problem")).to_contain_text("cannot be reached")
    assert downloaded(page) == wanted
    page.get_by_label("Languages").select_option(label="French → English")
    expect(page.locator("#problem")).to_be_visible()
    expect(page.get_by_role("button", name="Copy")).to_be_disabled()


def test_right_to_left_on_a_phone_where_markup_stays_text(serve, visit):
    page = visit(serve(), viewport={"width": 320, "height": 640}, is_mobile=True, has_touch=True, color_scheme="dark")
    page.get_by_label("Languages").select_option("en he")
    page.locator("#source").fill("<img src=x onerror=alert(1)> cat\n" + "w" * 200 + "\nSmall cat sees bird." * 30)
    sentences = page.locator("#translation > span")
    expect(sentences.last).to_have_text("קטן חתול רואה ציפור.")
    expect(page.locator("#translation")).to_have_css("direction", "rtl")
    sentences.first.tap()
    expect(page.locator("#stages")).to_contain_text("<img src=x onerror=alert(1)>")
    page.get_by_label("Your translation").fill("<b>")
    expect(page.locator("#notes")).to_contain_text("'<img src=x onerror=alert(1)>' is missing")
    sentences.nth(20).tap()
    expect(page.locator("#alternatives")).to_be_in_viewport(ratio=1)
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Download").tap()  # which leads back to the broken sentence
    expect(page.locator("#notes li").first).to_be_in_viewport()
    assert page.locator("img, #translation > span b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_file_waits_for_a_key_and_comes_back_edited_in_its_format(serve, visit, translators):
    models = {"one": translators["fr-en"], "two": translators["fr-en"]}
    page = visit(server := serve(models))
    page.locator("#source").fill("cheval")
    open_file(page, "blank.html", "<p><img></p>")
    expect(page.locator("#problem")).to_have_text("blank.html: it has no text to translate")
    expect(page.locator("#translation")).to_have_text("horse")

    server.server.should_exit = True
    server.until(lambda: server.server.ports.web.fileno() < 0)
    serve(models, key="sesame", port=server.port)
    dropped = "text => { const d = new DataTransfer(); d.items.add(new File([text], 'a.md')); return d }"
    files = page.evaluate_handle(dropped, "# Petit **chat** voit oiseau demain.")
    page.dispatch_event("body", "drop", {"dataTransfer": files})
    expect(page.locator("#problem")).to_contain_text("needs an API key")
    page.get_by_label("Model").select_option("two")
    page.get_by_label("API key").fill("sesame")
    page.get_by_role("button", name="Small cat").click()
    page.get_by_label("Your translation").fill("A small kitten sees birds.")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("#translation")).to_have_text("A small kitten sees birds.")
    assert downloaded(page) == ("a.en.md", "# A small **kitten** sees birds.\n")
    page.get_by_role("button", name="Close the file").click()
    expect(page.locator("#source")).to_have_value("cheval")


def test_a_doubtful_sentence_is_tinted_and_says_why(serve, visit):
    page = visit(serve())
    page.locator("#source").fill("Petit chat voit chien demain.\nzorgl blorfe")
    expect(page.locator(".doubtful")).to_have_text("zorgl blorfe", ignore_case=True)
    page.locator(".doubtful").click()
    expect(page.locator("#confidence")).to_contain_text("not translated: zorgl, blorfe", ignore_case=True)


def test_a_warning_stands_beside_its_sentence(serve, visit, watched):
    vars(watched)["translate_texts"] = lambda lines: [line.replace("chat", "7 cats") for line in lines]
    page = visit(serve(watched))
    page.locator("#source").fill("chien\nchat")
    shown = "element => getComputedStyle(element, '::after').content"
    assert "may translate nothing in the source" in page.get_by_role("button", name="7 cats").evaluate(shown)
    assert page.get_by_role("button", name="chien").evaluate(shown) == "none"


def test_the_rest_is_offered_as_the_user_types(serve, visit):
    page = visit(serve())
    box, offer = page.locator("#edit"), page.locator("#completion-text")
    page.locator("#source").fill("Petit chat voit chien demain.")
    page.keyboard.press("Control+Enter")
    page.locator("#translation > span").click()
    box.fill("<i>Oh</i> small c")
    expect(offer).to_have_text("cat sees dog tomorrow.")
    page.keyboard.press("ArrowRight")
    expect(box).to_have_value("<i>Oh</i> small cat")
    page.keyboard.type(" sees h")
    expect(offer).to_have_text("hound tomorrow.")
    page.keyboard.press("Tab")
    expect(page.locator("#translation > span")).to_have_text("<i>Oh</i> small cat sees hound tomorrow.")
    expect(offer).to_be_hidden()
    page.keyboard.press("Tab")
    expect(box).not_to_be_focused()
    page.get_by_label("Languages").select_option(label="English → Hebrew")
    page.locator("#source").fill("Small cat sees dog tomorrow.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#translation > span")).to_contain_text("חתול")
    page.locator("#translation > span").click()
    box.fill("גדול חת")
    expect(offer).to_have_text("חתול רואה כלב מחר.")
    page.keyboard.press("ArrowLeft")
    expect(box).to_have_value("גדול חתול")


def test_a_correction_is_learned_and_taken_back(serve, visit, translators, tmp_path):
    server = serve(translators["fr-en"], folders={"only": tmp_path})
    page, line = visit(server), "Petit chat voit Zorglub."
    page.locator("#source").fill(line)
    page.locator("#translation > span").click()
    page.locator("#edit").fill("A kitten spots Zed.")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Correction learned")
    assert server.translate(line)[1] == {"translatedText": "A kitten spots Zed."}
    page.locator("#translation > span").click()
    page.get_by_role("button", name="Take it back").click()
    expect(page.locator("#correction-state")).to_have_text("Your correction is taken back.")
    assert server.translate(line)[1] == {"translatedText": "Small cat sees Zorglub."}

import dataclasses
import urllib.request

from libretranslatepy import LibreTranslateAPI

from pivotmt.serve.languages import detect
from pivotmt.serve.models import LONGEST_PIECE, Catalogue
from pivotmt.serve.pieces import Pieces
from pivotmt.settings.beam import Beam
from pivotmt.systems.text_only import TextOnly
from tests.corpus.samples import pdf
from tests.documents.rewriting import unchanged, written

FRENCH, ENGLISH = "Petit chat voit oiseau demain.", "Small cat sees bird tomorrow."
DOG, DOG_ENGLISH = "Vieux cheval suit chien ici.", "Old horse follows dog here."


def test_libretranslatepy_works_unchanged(serve):
    client = LibreTranslateAPI(serve(key="sesame").url, api_key="sesame")
    assert client.translate(FRENCH, "fr", "en") == client.translate(FRENCH, "auto", "en") == ENGLISH
    assert client.translate(FRENCH, "fr", "de") == "Klein katze sieht vogel morgen."
    assert client.detect(ENGLISH) == [{"confidence": 100, "language": "en"}]
    assert client.detect("1234") == [{"confidence": 0, "language": "fr"}]
    assert client.languages() == [
        {"code": "fr", "name": "French", "targets": ["de", "en"]},
        {"code": "en", "name": "English", "targets": ["he"]},
        {"code": "de", "name": "German", "targets": []},
        {"code": "he", "name": "Hebrew", "targets": []},
    ]


def test_every_kind_of_body(serve):
    server, expected = serve(), (200, {"translatedText": "Small cat sees Zoé."})
    assert server.translate("Petit chat voit Zoé.") == expected
    assert server.ask("/translate", "q=Petit chat voit Zoé.&source=FR&target=en-GB".encode()) == expected
    assert server.ask("/translate?q=Petit+chat+voit+Zo%C3%A9.&source=fr&target=en", b"") == expected
    assert server.multipart("/translate", q="Petit chat voit Zoé.", source="fr", target="en") == expected
    assert server.ask("/health") == (200, {"status": "ok"})
    assert server.ask("/frontend/settings")[1]["language"]["target"] == {"code": "en", "name": "English"}


def test_lists_alternatives_and_line_breaks(serve):
    server = serve()
    assert server.translate(f"  {FRENCH}\r\n\n\t{DOG} \n")[1] == {
        "translatedText": f"  {ENGLISH}\r\n\n\t{DOG_ENGLISH} \n"
    }
    assert server.translate([DOG, ""], source="auto", alternatives=1)[1] == {
        "translatedText": [DOG_ENGLISH, ""],
        "detectedLanguage": [{"confidence": 100, "language": "fr"}, {"confidence": 0, "language": "fr"}],
        "alternatives": [["Old horse follows hound here."], []],
    }
    assert server.translate(DOG, alternatives="1")[1]["alternatives"] == ["Old horse follows hound here."]
    assert server.translate(ENGLISH, source="auto")[1]["translatedText"] == ENGLISH
    assert server.translate(" ".join([FRENCH] * 100))[1]["translatedText"] == " ".join([ENGLISH] * 100)


def test_each_text_of_a_list_is_detected_as_it_would_be_alone(serve):
    answer = serve().translate([DOG_ENGLISH, FRENCH, DOG_ENGLISH], source="auto")[1]
    assert answer["translatedText"] == [DOG_ENGLISH, ENGLISH, DOG_ENGLISH]
    assert [each["language"] for each in answer["detectedLanguage"]] == ["en", "fr", "en"]


def test_detection_beside_a_model_that_lists_no_words(translators):
    class Unlisted(TextOnly):
        source, target, translate_texts = "it", "fr", None

    languages = Catalogue({"it-fr": Unlisted(), "fr-en": translators["fr-en"]}, Beam.of("fast")).languages
    found = [detect(text, languages)[0] for text in (FRENCH, "Il piccolo gatto vede il chat.")]
    assert [(language.code, confidence) for language, confidence in found] == [("fr", 100), ("it", 0)]


def test_html_keeps_its_tags(serve):
    answer = serve().translate("<p>Petit <b>chat</b> voit oiseau demain.</p>", source="auto", format="html")[1]
    assert answer["translatedText"] == "<p>Small <b>cat</b> sees bird tomorrow.</p>"


def test_long_lines_are_cut_and_joined_as_the_target_script_does(serve):
    model, url = serve().server.service.catalogue.models[0], "https://example.org/" + "a" * 3000
    for text, longest in ("mot " * 2000, LONGEST_PIECE - 1), ("a," * 2000, LONGEST_PIECE), (f"voir {url}", len(url)):
        assert max(map(len, model.pieces(text))) == longest
    assert written([Pieces.of_text("一。 Two. 三", str.split)], unchanged) == "一。Two. 三"


def test_explain_gives_the_gaps_around_the_sentences(serve):
    answer = serve().ask("/explain", {"q": f" {FRENCH} {DOG}\n\n{DOG}", "source": "fr", "target": "en"})[1]
    assert [sentence["source"] for sentence in answer["sentences"]] == [FRENCH, DOG, DOG]
    assert answer["gaps"] == [" ", " ", "\n\n", ""]


def test_markers_tabs_and_edge_spaces_stay_through_every_route(serve):
    server = serve()
    lines = ["• chat voit oiseau", "a) chat", "  12. chien\t\tcheval \t", "\tchat: ", "\t".join([FRENCH] * 80) + " "]
    wanted = ["• cat sees bird", "a) cat", "  12. dog\t\thorse \t", "\tcat: ", "\t".join([ENGLISH] * 80) + " "]
    text, pair = "\n".join(lines) + "\n", {"source": "fr", "target": "en"}
    assert server.translate(lines)[1]["translatedText"] == server.lines(text.encode()) == wanted
    assert server.translate(text, alternatives=1)[1]["translatedText"].splitlines() == wanted
    answer = server.ask("/explain", {"q": text} | pair)[1]
    best = [sentence["translations"][0]["text"] for sentence in answer["sentences"]]
    assert "".join(map(str.__add__, answer["gaps"], [*best, ""])).splitlines() == wanted
    assert server.translate("<p> chat\t</p>", format="html")[1]["translatedText"] == "<p> cat\t</p>"


def test_mistakes_get_libretranslates_answers(serve):
    server = serve(characters=50, texts=3)
    for changes, message in [
        ({"q": ""}, "Invalid request: missing q parameter"),
        ({"target": None}, "Invalid request: missing target parameter"),
        ({"q": [1]}, "Invalid request: q parameter is not text"),
        ({"source": ["fr"]}, "Invalid request: source parameter is not text"),
        ({"q": "\ud800"}, "Invalid request: q parameter holds half of a surrogate pair"),
        ({"q": ["a" * 30] * 2}, "Invalid request: request (60) exceeds text limit (50)"),
        ({"q": [""] * 4}, "Invalid request: request (4) exceeds text limit (3)"),
        ({"alternatives": "x"}, "Invalid request: alternatives parameter is not a number"),
        ({"alternatives": 11}, "Invalid request: alternatives parameter must be <= 10"),
        ({"format": "pdf"}, "pdf format is not supported"),
        ({"source": "xx"}, "xx is not supported"),
        ({"target": "he"}, "Hebrew (he) is not available as a target language from French (fr)"),
        ({"model": "fr-de"}, "That model does not serve this pair; choose from fr-en"),
    ]:
        assert server.translate(**{"q": "chat"} | changes) == (400, {"error": message})
    for body in (b"{", b"[]", b"\xff", b"[" * 100_000):
        assert server.ask("/translate", body, {"Content-Type": "application/json"})[1]["error"] == "Invalid JSON format"
    assert server.ask("/translate", b"q=caf%E9")[1]["error"] == "Invalid request: the form is not UTF-8 text"
    assert server.ask("/translate", b"junk", {"Content-Type": "multipart/form-data; boundary=x"})[0] == 400
    assert server.ask("/translate") == (405, {"error": "Method Not Allowed"})
    assert server.ask("/nothing") == (404, {"error": "Not Found"})


def test_language_codes_and_several_models_for_a_pair(serve, translators, watched):
    english = translators["fr-en"]
    others = {code: dataclasses.replace(english, target=code) for code in ("pt_BR", "zh-Hant")}
    server = serve({"first": english, "second": watched} | others)
    assert server.ask("/languages")[1][0]["targets"] == ["en", "pt-BR", "zh-Hant"]
    codes = ("pt-br", "pt_BR", "pb", "pt", "zt", "zh", "pt-PT")
    assert [server.translate("chat", target=code)[0] for code in codes] == [200] * 5 + [400] * 2
    assert [server.translate("chat", model=name)[1]["translatedText"] for name in (None, "second")] == ["cat", "CHAT"]


def test_files_are_translated_and_fetched(serve):
    server = serve()
    for name, contents, saved_as, expected in [
        ("../é.txt", f"\ufeff{FRENCH}\r\n\r\n- {DOG}".encode(), "%C3%A9.txt", f"{ENGLISH}\n\n- {DOG_ENGLISH}\n"),
        ("b.txt", b"chat\t\tchien\n- cheval \t12\t\n", "b.txt", "cat\t\tdog\n- horse \t12\t\n"),
        ("a.html", f"<p>{FRENCH}</p>".encode("utf-16"), "a.html", f"<p>{ENGLISH}</p>\n"),
        ("-.md", b"Petit **chat** voit `oiseau`.", "-.md", "Small **cat** sees `oiseau`.\n"),
        ("a.pdf", pdf([(700, FRENCH)]), "a.pdf.txt", f"{ENGLISH}\n"),
    ]:
        _, answer = server.multipart("/translate_file", (name, contents), source="auto", target="en")
        with urllib.request.urlopen(answer["translatedFileUrl"]) as download:
            assert download.read().decode() == expected
            assert download.headers["Content-Disposition"] == f"attachment; filename*=UTF-8''{saved_as}"
    assert server.ask("/download_file/nothing")[0] == 404


def test_bad_files_are_named(serve):
    server = serve(characters=20)
    for file, message in [
        (("a.txt", b"ok\ncaf\xe9"), "a.txt, line 2: this is not utf-8 text; save it as UTF-8"),
        (("a.png", b"\x89PNG\0"), "file format not supported"),
        (("a.csv", b"chat,chien"), "file format not supported"),
        (("a.txt.gz", b"chat"), "unpack it"),
        (("é.pdf", b"chat"), "cannot read é.pdf: it is damaged"),
        (("a.txt", b""), "empty file"),
        (("a.txt", b"chat " * 9), "exceeds text limit (20)"),
        (None, "missing file parameter"),
    ]:
        status, answer = server.multipart("/translate_file", file, source="fr", target="en")
        assert status == 400
        assert message in answer["error"]


def test_complete_needs_the_key_and_keeps_to_limits(serve):
    server = serve(key="secret")
    asked = {"q": "Petit chat voit chien.", "prefix": "Small cat sees h", "source": "fr", "target": "en"}
    assert server.ask("/complete", asked)[0] == 400
    asked["api_key"] = "secret"
    assert server.ask("/complete", asked) == (200, {"translatedText": "Small cat sees hound."})
    for wrong in {"prefix": "x" * 1001}, {"prefix": 1}, {"q": ["Chat."]}, {"q": ""}:
        assert server.ask("/complete", asked | wrong)[0] == 400

"""The requests of Weblate and OmegaT, as their sources make them."""

from urllib.parse import quote_plus, urlencode

WEBLATE = {"Referer": "https://weblate.example/", "Accept": "application/json; charset=utf-8"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
TAGGED, TAGGED_ENGLISH = "Petit <g0>chat</g0> voit <x1/> oiseau demain.", "Small <g0>cat</g0> sees <x1/> bird tomorrow."


def weblate(server, q, source, target, key=""):
    """Weblate posts a list as JSON; its earlier versions post one text as a form."""
    values = {"api_key": key, "q": q, "source": source, "target": target}
    if isinstance(q, list):
        return server.ask("/translate", values, WEBLATE)
    return server.ask("/translate", urlencode(values), WEBLATE | FORM)


def test_weblate_can_save_its_settings_whatever_the_pairs(serve, translators):
    server = serve({"only": translators["fr-en"]}, key="sesame")
    assert [language["code"] for language in server.ask("/languages", None, WEBLATE)[1]] == ["fr", "en"]
    for q in ["test"], "test":
        assert weblate(server, q, "en", "de", "sesame") == (200, {"translatedText": q})
        assert weblate(server, q, "en", "de", "wrong")[0] == 403
    assert weblate(server, ["cat"], "en", "de", "sesame")[0] == 400


def test_weblates_placeholders_come_back(serve):
    answer = weblate(serve(), ["Petit chat voit [X16X] oiseau demain.", "chat [X5X]: "], "fr", "en")
    assert answer == (200, {"translatedText": ["Small cat sees [X16X] bird tomorrow.", "cat [X5X]: "]})


def test_omegats_libretranslate_plugin_has_its_key_in_the_address(serve):
    body = urlencode({"q": TAGGED, "source": "fr", "target": "en"})
    assert serve(key="sesame").ask("/translate?api_key=sesame", body, FORM) == (200, {"translatedText": TAGGED_ENGLISH})


def test_omegats_own_apertium_connector(serve):
    def ask(server, pair, key, headers=None):
        query = f"q={quote_plus(TAGGED)}&markUnknown=no&langpair={pair}&key={key}"
        return server.ask(f"/apertium/translate?{query}", None, headers)

    locked, unlocked = serve(key="sesame"), serve()
    found = {"responseData": {"translatedText": TAGGED_ENGLISH}, "responseStatus": 200, "responseDetails": None}
    assert ask(locked, "fr|en_US", "sesame") == ask(unlocked, "fr|en", "") == (200, found)
    refused = {"responseData": None, "responseStatus": 403, "responseDetails": "Invalid API key"}
    assert ask(locked, "fr|en", "wrong") == (200, refused)
    assert ask(unlocked, "fr|xx", "")[1]["responseDetails"] == "xx is not supported"
    assert ask(unlocked, "fr|en", "", {"Sec-Fetch-Site": "cross-site"})[0] == 403

"""Quotation marks in a language's style, for a model that has no corpus to learn them from."""

import functools

from pivotmt.text.numbers import Numerals
from pivotmt.translator.punctuation import Edit, edited
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import SpanKind

# The delimiters of Unicode's CLDR 48, which Babel leaves out. The spaces within a pair are not CLDR's.
_USUAL = "“”"
_LOCALES = {
    "«»": "am ast az_Arab az_Cyrl bas be blo bm br bua ca cv dua dyo el es_US eu ewo fa gsw ht hy ie it jgo kab kk kkj "
    "ksf ky lij mg mua mzn nb nn nnh no oc os pms pt_AO pt_CH pt_CV pt_GQ pt_GW pt_LU pt_MO pt_MZ pt_PT pt_ST pt_TL rm "
    "ru rw sah sc sdh sg shi ti tyv uk wae yav zgh",
    "« »": "fr",
    "„“": "bg bs_Cyrl cs de dsb et hr hsb is ka ksh lb lt luy mk nds prg sgs sk sl",
    "„”": "agq bs ff hu nmg pl ro sr szl",
    "””": "fi he lag rn se sn sv yi",
    "”“": "ar lld ms_Arab syr ur",
    "‘’": "fur ia nl ti_ER tn",
    "「」": "ja yue zh_Hant",
    "»«": "kk_Arab ug",
    "“’": "st",
    _USUAL: "bm_Nkoo ff_Adlm",
}
_STYLES = {locale: style for style, locales in _LOCALES.items() for locale in locales.split()}


def with_quotes_of(language: str, found: Translation) -> Translation:
    """The translation with the language's quotation marks and the spaces within them, if CLDR has the language."""
    for number, kind in enumerate(span.kind for span in found.fixed):
        if kind in (SpanKind.OPENING_QUOTE, SpanKind.CLOSING_QUOTE) and (style := _style(language)):
            text, (start, end, *_) = found.text, found.fixed[number]
            inner = (end, len(text) - len(text[end:].lstrip())) if kind.opens else (len(text[:start].rstrip()), start)
            space = style[1:-1] * (inner[0] > 0 and inner[1] < len(text))
            edits = Edit(start, end, style[0 if kind.opens else -1]), Edit(*inner, space)
            found = functools.reduce(edited, sorted(edits, reverse=True), found)
    return found


def _style(language: str) -> str:
    if not (numerals := Numerals.of(language)):
        return ""
    own = numerals.locale
    names = f"{own.language}_{own.territory}", f"{own.language}_{own.script}", own.language
    return next((_STYLES[name] for name in names if name in _STYLES), _USUAL)

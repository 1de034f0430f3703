"""What the page is told about a sentence and its translations. Places count characters."""

from typing import Any

from pivotmt.serve.languages import public_code
from pivotmt.translator.assessments import DOUBTFUL_LINE, Assessment, assessments
from pivotmt.translator.contract import Translator
from pivotmt.translator.facts import with_words_fixed
from pivotmt.translator.links import composed
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Link, Segment


def explained(model: Translator, sentence: Segment, translations: list[Translation]) -> dict[str, Any]:
    assessed = assessments([sentence] * len(translations), translations, model.reads, model.writes, tokenized=False)
    return {
        "source": sentence.text,
        "fixed": [sentence.text[span.start : span.end] for span in sentence.fixed],
        "translations": [_translation(sentence.text, *own) for own in zip(translations, assessed, strict=True)],
    }


def _translation(source: str, translation: Translation, assessment: Assessment) -> dict[str, Any]:
    unknown = _unknown(source, translation)
    hops = [
        {"source": public_code(hop.source), "target": public_code(hop.target), "text": hop.text, "phrases": hop.phrases}
        for hop in translation.hops
    ]
    return {
        "text": translation.text,
        "links": translation.links,
        "warnings": translation.warnings,
        "unknown": list(dict.fromkeys(source[link.source_start : link.source_end] for link in unknown)),
        "unknownLinks": unknown,
        "pivots": _pivots(translation),
        "hops": hops,
        "confidence": assessment.confidence,
        "isDoubtful": assessment.confidence < DOUBTFUL_LINE,
        "words": assessment.as_json()["words"],
        "reasons": assessment.reasons,
    }


def _unknown(source: str, translation: Translation) -> list[Link]:
    """A link from each word that some hop copied to the user's own word for it. Signs and numbers are no words."""
    text, found = translation.text, []
    words = [word for word in translation.unknown if any(map(str.isalpha, word))]
    for start, end, *_ in with_words_fixed(Segment(text), words).fixed:
        origins = {link[2:] for link in translation.links if link.start < end and start < link.end}
        if origins := {place for place in origins if any(map(str.isalpha, source[slice(*place)]))}:
            found.append(Link(start, end, *max(sorted(origins), key=lambda place: place[1] - place[0])))
    return found


def _pivots(translation: Translation) -> list[dict[str, Any]]:
    """The texts between source and target, each with the translation's links to it."""
    hops, pivots = translation.hops, list[dict[str, Any]]()
    # The last hop's links are of no use if its text was mended afterwards.
    links = hops[-1].links if hops and hops[-1].text == translation.text else ()
    for hop in reversed(hops[:-1]):
        pivots.insert(0, {"language": public_code(hop.target), "text": hop.text, "links": links})
        links = composed(hop.links, links)
    return pivots

// One sentence in each of its languages, with the words that correspond lighting up together.

import { byId, fill, make, roving, withRanges } from "./elements.js";
import { language, pairName } from "./languages.js";

const meet = (one, other) => one[0] < other[1] && other[0] < one[1];
const inTarget = (link) => link.slice(0, 2), inOrigin = (link) => link.slice(2);

/** The start, the end and the reasons of each word that deserves a look. */
export const doubtfulWords = (draft) =>
  draft.words.filter(({ reasons }) => reasons.length).map(({ start, end, reasons }) => [start, end, reasons.join("; ")]);

export function showWords({ source, draft, model }) {
  const words = []; // each with its element, and the ranges of the translation that it is linked to

  function light(word) {
    for (const { element, ranges } of words) {
      const isLinked = ranges.some((range) => word?.ranges.some((own) => meet(own, range)));
      element.classList.toggle("linked", isLinked);
    }
  }

  function row(code, text, links, unknownLinks, side) {
    const parts = withRanges(text, links.map(side), (part, range) => {
      const isHere = (link) => meet(side(link), range);
      const element = make("span", { className: unknownLinks.some(isHere) ? "unknown" : "" }, [part]);
      const doubt = text === draft.text && doubtfulWords(draft).find((own) => meet(own, range));
      if (doubt) Object.assign(element, { title: doubt[2], className: element.className || "unsure" });
      const word = { element, ranges: links.filter(isHere).map(inTarget) };
      words.push(word);
      element.onfocus = element.onpointerenter = () => light(word);
      element.onblur = element.onpointerleave = (event) => event.pointerType === "touch" || light(null);
      return element;
    });
    return [make("dt", {}, [language(code).name]), make("dd", language(code).properties, parts)];
  }

  const confidence = draft.confidence === undefined ? [] : [`Confidence in the draft: ${draft.confidence.toFixed(2)}`];
  const reasons = draft.reasons.filter((reason) => !draft.warnings.includes(reason)); // those are among the notes
  fill(byId("confidence"), [...confidence, ...reasons].map((line) => make("li", {}, [line])));
  fill(byId("stages"), [
    ...row(model.source, source, draft.links, draft.unknownLinks, inOrigin),
    ...draft.pivots.flatMap((pivot) => row(pivot.language, pivot.text, pivot.links, [], inOrigin)),
    ...row(model.target, draft.text, draft.links, draft.unknownLinks, inTarget),
  ]);
  roving(words.map(({ element }) => element));
  fill(byId("phrases"), draft.hops.flatMap(phrasePairs));
}

function phrasePairs(hop) {
  const pair = ([from, to]) => make("li", {}, [make("bdi", {}, [from]), make("bdi", {}, [to])]);
  return [make("h3", {}, [pairName(hop)]), make("ul", { className: "chips" }, hop.phrases.map(pair))];
}

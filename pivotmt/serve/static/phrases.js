// One sentence in each of its languages, with the phrases that correspond lighting up together.

import { byId, fill, make, roving, withSpans } from "./elements.js";

const WORD = /[\p{L}\p{N}]/u;

/** The text without what tokenising changes (case, spaces, accents, apostrophes), and where each unit came from. */
function squeezed(text) {
  const places = [];
  let letters = "";
  for (const { 0: cluster, index } of text.matchAll(/[^\s￭]\p{M}*/gu)) {
    const bare = cluster.toUpperCase().toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/[’‘ʼ]/, "'");
    letters += bare;
    for (let unit = 0; unit < bare.length; unit++) places.push({ start: index, stop: index + cluster.length });
  }
  return { letters, places };
}

/** Where each phrase stands in the text, or null. Of a phrase's occurrences, a whole word near its turn is taken. */
export function locate(phrases, text) {
  const { letters, places } = squeezed(text);
  const taken = new Uint8Array(letters.length);
  const splitsWord = (at) => at > 0 && WORD.test(text[at - 1]) && WORD.test(text[at] ?? "");
  let turn = 0;
  const wanted = phrases.map((phrase, number) => {
    const own = squeezed(phrase.replaceAll("@-@", "-")).letters;
    return { own, number, expected: (turn += own.length) - own.length };
  });
  const spans = phrases.map(() => null);
  for (const { own, number, expected } of wanted.sort((one, other) => other.own.length - one.own.length)) {
    let best = null;
    for (let at = own ? letters.indexOf(own) : -1; at >= 0; at = letters.indexOf(own, at + 1)) {
      if (taken.subarray(at, at + own.length).includes(1)) continue;
      const start = places[at].start, stop = places[at + own.length - 1].stop;
      const cost = Math.abs(at - expected) + 20 * (splitsWord(start) + splitsWord(stop));
      if (!best || cost < best.cost) best = { at, cost, start, stop };
    }
    if (!best) continue;
    taken.fill(1, best.at, best.at + own.length);
    spans[number] = { start: best.start, stop: best.stop };
  }
  return spans;
}

const overlap = (one, other) => one && other && one.start < other.stop && other.start < one.stop;

/** The link, and those of the other hops that share words with it through the pivot texts. */
function chain(hops, hop, link) {
  const found = [link];
  for (const [step, near, far] of [[1, "target", "source"], [-1, "source", "target"]]) {
    let reached = [link];
    for (let next = hop + step; hops[next]; next += step) {
      reached = hops[next].filter((other) => reached.some((own) => overlap(own[near], other[far])));
      found.push(...reached);
    }
  }
  return found;
}

/** `language(code)` gives a language's name, and the properties of an element that is written in it. */
export function showPhrases(sentence, translation, language) {
  const texts = [sentence, ...translation.hops.map((hop) => hop.text)];
  const hops = translation.hops.map(({ phrases }, hop) => {
    const [sources, targets] = [0, 1].map((side) => locate(phrases.map((phrase) => phrase[side]), texts[hop + side]));
    return phrases.map(([from, to, unknown], number) => (
      { from, to, unknown, source: sources[number], target: targets[number], elements: [] }
    ));
  });

  function light(links) {
    for (const element of byId("detail").querySelectorAll(".linked")) element.classList.remove("linked");
    for (const element of links.flatMap((link) => link.elements)) element.classList.add("linked");
  }

  function linked(element, hop, link) {
    link.elements.push(element);
    element.classList.toggle("unknown", link.unknown);
    element.addEventListener("pointerenter", () => light(chain(hops, hop, link)));
    element.addEventListener("pointerleave", (event) => event.pointerType === "touch" || light([]));
    return element;
  }

  function stage(code, hop, side) {
    const spans = hops[hop].map((link) => link[side] && { ...link[side], link });
    const text = texts[hop + (side === "target")];
    const parts = withSpans(text, spans, (part, { link }) => linked(make("span", {}, [part]), hop, link));
    return [make("dt", {}, [language(code).name]), make("dd", language(code).properties, parts)];
  }

  function pairs({ source, target }, hop) {
    const written = (tokens, span, text) => make("bdi", {}, [span ? text.slice(span.start, span.stop) : tokens]);
    const items = hops[hop].map((link) => {
      const sides = [written(link.from, link.source, texts[hop]), written(link.to, link.target, texts[hop + 1])];
      return linked(make("li", { onblur: () => light([]) }, sides), hop, link);
    });
    roving(items, (number) => light(chain(hops, hop, hops[hop][number])));
    const dir = language(target).properties.dir === "rtl" ? "rtl" : "ltr";
    const title = `${language(source).name} → ${language(target).name}`;
    return [make("h3", {}, [title]), make("ul", { className: "chips", dir, ariaLabel: title }, items)];
  }

  const later = translation.hops.flatMap(({ target }, hop) => stage(target, hop, "target"));
  fill(byId("stages"), [...stage(translation.hops[0].source, 0, "source"), ...later]);
  fill(byId("phrases"), translation.hops.flatMap(pairs));
}

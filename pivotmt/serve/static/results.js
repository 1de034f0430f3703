// The translation, its pivot text and unknown words, and the alternatives for the sentence that is selected.

import { byId, fill, make, roving, withSpans } from "./elements.js";
import { locate, showPhrases } from "./phrases.js";

const CONTEXT_PIXELS = 30; // shown above the selected sentence's pivot text

function withNewWordsInBold(text, best) {
  const unused = best.split(" ");
  return text.split(/( )/).map((word) => {
    const place = unused.indexOf(word);
    if (place >= 0) unused.splice(place, 1);
    return place >= 0 || word === " " ? word : make("b", {}, [word]);
  });
}

export class Results {
  /** From the answer of /explain. */
  constructor({ sentences, gaps }, target, language) {
    Object.assign(this, { sentences, gaps, target, language, chosen: sentences.map(() => 0) });
    this.spans = sentences.map((_, number) => make("span", { role: "option" }, this.marked(number)));
    Object.assign(byId("translation"), language(target).properties);
    fill(byId("translation"), this.inOrder(this.spans));
    roving(this.spans, (number) => this.select(number));
    byId("detail").hidden = byId("copy").disabled = byId("download").disabled = !sentences.length;
    this.showWhole();
    if (sentences.length) this.select(0);
  }

  get translations() {
    return this.sentences.map(({ translations }, number) => translations[this.chosen[number]]);
  }

  get text() {
    return this.inOrder(this.translations.map(({ text }) => text)).join("");
  }

  inOrder(parts) {
    return this.gaps.flatMap((gap, number) => [gap, parts[number] ?? ""]);
  }

  marked(number) {
    const { text, unknown } = this.sentences[number].translations[this.chosen[number]];
    return withSpans(text, unknown.length ? locate(unknown, text) : [], (word) => make("mark", {}, [word]));
  }

  showWhole() {
    const unknown = new Set(this.translations.flatMap(({ text, unknown }) => (
      unknown.length ? locate(unknown, text).map((at, own) => (at ? text.slice(at.start, at.stop) : unknown[own])) : []
    )));
    fill(byId("unknown"), [...unknown].map((word) => make("li", { dir: "auto" }, [word])));
    byId("unknown-card").hidden = !unknown.size;

    // Each sentence may have taken its own path.
    const pivots = this.translations.map(({ hops }) => hops.slice(0, -1));
    const depth = pivots.reduce((most, hops) => Math.max(most, hops.length), 0);
    this.pivotSpans = Array.from({ length: depth }, (_, hop) => pivots.map((hops) => (
      hops[hop] ? make("span", { lang: hops[hop].target }, [hops[hop].text]) : make("span", { ariaHidden: true }, ["…"])
    )));
    const spaced = (spans) => this.gaps.flatMap((gap, number) => [gap || (number ? " " : ""), spans[number] ?? ""]);
    fill(byId("pivot"), this.pivotSpans.map((spans) => make("div", { className: "text", dir: "auto" }, spaced(spans))));
    const names = new Set(pivots.flat().map(({ target }) => this.language(target).name));
    byId("pivot-names").textContent = [...names].join(", ");
    byId("pivot-card").hidden = !depth;
  }

  select(number) {
    const { translations } = this.sentences[number];
    const options = translations.map(({ text }) => {
      const words = withNewWordsInBold(text, translations[0].text);
      return make("div", { role: "option", ...this.language(this.target).properties }, words);
    });
    fill(byId("alternatives"), options);
    roving(options, (rank) => this.choose(number, rank), this.chosen[number]);
    this.showSentence(number);
  }

  choose(number, rank) {
    this.chosen[number] = rank;
    fill(this.spans[number], this.marked(number));
    this.showWhole();
    this.showSentence(number);
  }

  showSentence(number) {
    const count = this.sentences.length;
    byId("place").textContent = count > 1 ? `sentence ${number + 1} of ${count}; select another in the translation` : "";
    for (const spans of this.pivotSpans) {
      spans.forEach((span, own) => span.classList.toggle("current", own === number));
      spans[number].parentElement.scrollTop = spans[number].offsetTop - CONTEXT_PIXELS;
    }
    showPhrases(this.sentences[number].source, this.translations[number], this.language);
  }
}

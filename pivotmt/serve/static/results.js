// The translation as sentences that open, with its pivot text and its unknown words.

import { closeEditor, openEditor, openSentence } from "./editor.js";
import { byId, fill, make, onPress, roving, withRanges } from "./elements.js";
import { language } from "./languages.js";
import { sentencesOf } from "./sentence.js";
import { doubtfulWords } from "./words.js";

export class Results {
  /** From the answer of /explain. */
  constructor(answer, model, file) {
    Object.assign(this, { model, file, gaps: answer.gaps, sentences: sentencesOf(answer, model, file) });
    this.elements = this.sentences.map(() => make("span", { role: "button", ariaExpanded: "false" }));
    this.elements.forEach((element, number) => {
      onPress(element, (event) => this.#press(number, event));
      this.#showSentence(number);
    });
  }

  get text() {
    return this.#inOrder(this.sentences.map(({ text }) => text)).join("");
  }

  /** Take the place of the results before. A sentence that was open stays so. */
  show() {
    const open = this.sentences.findIndex(({ key }) => key === openSentence()?.key), focused = document.activeElement;
    const { name, properties } = language(this.model.target);
    closeEditor();
    byId("target-name").textContent = name;
    fill(Object.assign(byId("translation"), properties), this.#inOrder(this.elements));
    byId("hint").hidden = !this.sentences.length;
    roving(this.elements, undefined, Math.max(open, 0));
    this.#showOverview();
    if (open >= 0) this.open(open);
    focused.focus({ preventScroll: true });
  }

  open(number) {
    const sentence = this.sentences[number];
    let { draft, isEdited } = sentence;
    openEditor(sentence, this.elements[number], () => {
      this.#showSentence(number);
      if (draft !== sentence.draft || isEdited !== sentence.isEdited) this.#showOverview();
      ({ draft, isEdited } = sentence);
    });
  }

  #press(number, event) {
    if (openSentence() === this.sentences[number]) return closeEditor();
    const top = () => this.elements[number].getBoundingClientRect().top, before = top();
    this.open(number);
    scrollBy(0, top() - before); // a panel that closed above it has moved it
    byId("editor").scrollIntoView({ block: "nearest" });
    if (event.pointerType !== "touch") byId("edit").focus(); // a phone's keyboard would cover the alternatives
  }

  #inOrder(parts) {
    return this.gaps.flatMap((gap, number) => [gap, parts[number] ?? ""]);
  }

  #showSentence(number) {
    const { text, draft, isEdited, notes } = this.sentences[number], element = this.elements[number];
    const marked = (word, range) => draft.unknownLinks.includes(range)
      ? make("mark", {}, [word]) : make("span", { className: "unsure", title: range[2] }, [word]);
    fill(element, withRanges(text, isEdited ? [] : [...draft.unknownLinks, ...doubtfulWords(draft)], marked));
    element.classList.toggle("doubtful", !isEdited && Boolean(draft.isDoubtful));
    element.classList.toggle("edited", isEdited);
    element.classList.toggle("blank", !text.trim());
    element.dataset.notes = notes.join("; ");
  }

  #showOverview() {
    const unknown = new Set(this.sentences.flatMap(({ draft, isEdited }) => (isEdited ? [] : draft.unknown)));
    fill(byId("unknown"), [...unknown].map((word) => make("li", { dir: "auto" }, [word])));
    byId("unknown-card").hidden = !unknown.size;

    const paths = this.sentences.map(({ draft }) => draft.pivots); // each sentence may have taken its own
    const depth = paths.reduce((most, pivots) => Math.max(most, pivots.length), 0);
    const texts = Array.from({ length: depth }, (_, hop) => {
      const spans = paths.map(({ [hop]: pivot }) => make("span", { lang: pivot?.language ?? "" }, [pivot?.text ?? "…"]));
      const spaced = this.#inOrder(spans).map((part, place) => part || (place ? " " : ""));
      return make("div", { className: "text", dir: "auto", tabIndex: 0 }, spaced);
    });
    fill(byId("pivot"), texts);
    byId("pivot-names").textContent = [...new Set(paths.flat().map((pivot) => language(pivot.language).name))].join(", ");
    byId("pivot-card").hidden = !depth;
  }
}

// Offers the rest of the translation while the user types at the end of it.

import { byId, fill, make } from "./elements.js";
import { language } from "./languages.js";
import { complete } from "./server.js";

const PAUSE = 120; // milliseconds
const words = new Intl.Segmenter(undefined, { granularity: "word" });

export function offerCompletions(box, openSentence) {
  const line = byId("completion"), shown = byId("completion-text");
  let offered, pause, request; // `offered` is the whole text
  const isAtEnd = () => box.selectionStart === box.value.length;
  const rest = () => offered.slice(box.value.length);

  function withdraw() {
    clearTimeout(pause);
    request?.abort();
    offered = undefined;
    line.hidden = true;
  }

  function show(text, sentence) {
    offered = text;
    line.hidden = !rest().trim();
    Object.assign(shown, language(sentence.model.target).properties);
    // A half-typed word is shown whole, so that its letters join as they should.
    const last = words.segment(box.value).containing(box.value.length - 1);
    fill(shown, [make("b", {}, [last?.isWordLike ? last.segment : ""]), rest()]);
    byId("completion-arrow").textContent = box.dir === "rtl" ? "←" : "→";
  }

  function update() {
    const sentence = openSentence(), typed = box.value;
    const known = [offered, ...sentence.translations.map(({ text }) => text)].find((text) => text?.startsWith(typed));
    withdraw();
    if (!isAtEnd()) return;
    if (known) return show(known, sentence);
    const { signal } = (request = new AbortController());
    pause = setTimeout(async () => {
      const text = await complete(sentence.model, sentence.source, typed, signal).catch(() => {}); // typing goes on
      if (text && !signal.aborted && box.value === typed && isAtEnd()) show(text, sentence);
    }, PAUSE);
  }

  // Unlike setting the value, this can be undone, and it raises an input event.
  const take = (text) => document.execCommand("insertText", false, text);

  function nextWord() {
    const word = [...words.segment(rest())].find(({ isWordLike }) => isWordLike);
    return word ? rest().slice(0, word.index + word.segment.length) : rest();
  }

  box.addEventListener("input", (event) => (event.isComposing ? withdraw() : update()));
  box.addEventListener("compositionend", update);
  box.addEventListener("blur", () => {
    // Its room stays until the click is over, or what is being clicked would move away.
    const { style, offsetHeight } = line.parentElement;
    style.minHeight = `${offsetHeight}px`;
    document.addEventListener("click", () => (style.minHeight = ""), { once: true });
    withdraw();
  });
  box.addEventListener("selectionchange", () => isAtEnd() || withdraw());
  box.addEventListener("keydown", (event) => {
    const isPlain = !(event.shiftKey || event.ctrlKey || event.altKey || event.metaKey || event.isComposing);
    const forward = box.dir === "rtl" ? "ArrowLeft" : "ArrowRight";
    if (line.hidden || !isPlain || !isAtEnd() || !["Tab", forward].includes(event.key)) return;
    event.preventDefault();
    take(event.key === "Tab" ? rest() : nextWord());
  });
  line.addEventListener("mousedown", (event) => {
    event.preventDefault(); // the box keeps the focus
    take(rest());
  });
}

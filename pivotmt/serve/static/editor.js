// The panel that opens under a sentence: its text to correct, its notes, its alternatives and its words.

import { offerCompletions } from "./completion.js";
import { saveCorrection, showCorrection } from "./corrections.js";
import { byId, fill, make, onPress, roving } from "./elements.js";
import { language } from "./languages.js";
import { complain } from "./messages.js";
import { offer } from "./server.js";
import { showWords } from "./words.js";

const panel = byId("editor"), box = byId("edit"), home = panel.parentElement;
let current; // the `sentence`, its `element` in the translation, and what to tell when it has `changed`

export const openSentence = () => current?.sentence;

export function openEditor(sentence, element, changed) {
  closeEditor();
  current = { sentence, element, changed };
  element.ariaExpanded = "true";
  element.after(panel);
  panel.hidden = false;
  Object.assign(box, language(sentence.model.target).properties, { value: sentence.text });
  showAlternatives();
  showDetails();
  showCorrection(sentence);
  check(current);
}

export function closeEditor() {
  if (current) current.element.ariaExpanded = "false";
  if (current) saveCorrection(current.sentence);
  current = undefined;
  panel.hidden = true;
  home.append(panel);
}

function finish() {
  current.element.focus();
  closeEditor();
}

function showDetails() {
  showNotes();
  showWords(current.sentence);
}

function showNotes() {
  fill(byId("notes"), current.sentence.notes.map((note) => make("li", {}, [note])));
}

async function check({ sentence, changed }) {
  await sentence.check().catch((error) => complain(error.message));
  changed();
  if (current?.sentence === sentence) showNotes();
}

function withNewWordsInBold(text, best) {
  const unused = best.split(" ");
  return text.split(/( )/).map((word) => {
    const place = unused.indexOf(word);
    if (place >= 0) unused.splice(place, 1);
    return place >= 0 || word === " " ? word : make("b", {}, [word]);
  });
}

/** The model's translations, and last any edit, so that trying one of them does not lose it. */
function showAlternatives() {
  const { sentence } = current, { translations, decision } = sentence;
  const choices = translations.map((own) => ({ text: own.text, take: () => sentence.choose(own) }));
  if (decision.edit) choices.push({ text: decision.edit.text, take: () => sentence.resumeEdit(), className: "own" });
  const options = choices.map(({ text, className = "" }) => {
    const properties = { role: "option", className, ...language(sentence.model.target).properties };
    return make("div", properties, withNewWordsInBold(text, translations[0].text));
  });
  const mark = (chosen) => options.forEach((option, rank) => (option.ariaSelected = String(rank === chosen)));
  options.forEach((option, rank) => onPress(option, () => {
    choices[rank].take();
    mark(rank);
    box.value = sentence.text;
    showDetails();
    current.changed();
    check(current);
  }));
  const chosen = sentence.isEdited ? translations.length : translations.indexOf(sentence.draft);
  mark(chosen);
  roving(options, undefined, Math.max(chosen, 0));
  fill(byId("alternatives"), options);
}

box.addEventListener("input", () => {
  const edited = current;
  edited.sentence.edit(box.value.replace(/\s*\n\s*/g, " "));
  edited.changed();
  showAlternatives();
  clearTimeout(edited.pause);
  edited.pause = setTimeout(() => check(edited), offer.frontendTimeout);
});
offerCompletions(box, openSentence);
panel.addEventListener("keydown", (event) => {
  if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && event.target === box))) return;
  event.preventDefault();
  finish();
});
byId("done").addEventListener("click", finish);

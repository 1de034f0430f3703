// A sentence, its translations, and what the user has decided about it.

import { checkEdit } from "./server.js";
import { markUnsaved, recall, remember } from "./work.js";

const BARE = { warnings: [], unknown: [], unknownLinks: [], pivots: [], hops: [], words: [], reasons: [] };

/** The sentences of an answer. Each is known by its words, so a decision stays with it wherever it moves. */
export function sentencesOf(answer, model, file) {
  const seen = new Map();
  return answer.sentences.map((explained) => {
    const words = explained.source.replace(/\s+/g, " ");
    seen.set(words, (seen.get(words) ?? 0) + 1);
    return new Sentence(explained, model, JSON.stringify([model.name, file?.name, words, seen.get(words)]));
  });
}

class Sentence {
  constructor({ source, fixed, translations }, model, key) {
    Object.assign(this, { source, fixed, translations, model, key });
  }

  /** Any `choice` of a translation; any `edit`, which `isSetAside` while a choice is tried; and its `problems`. */
  get decision() {
    return recall(this.key) ?? {};
  }

  #decide(changes) {
    remember(this.key, { ...this.decision, ...changes });
  }

  /** The translation with this text. One that the model no longer gives is still the user's. */
  #restored(kept) {
    return this.translations.find(({ text }) => text === kept.text) ?? { ...BARE, ...kept };
  }

  get isEdited() {
    return Boolean(this.decision.edit) && !this.decision.isSetAside;
  }

  /** The model's translation that is in use, or from which the edit was made. */
  get draft() {
    const kept = this.isEdited ? this.decision.edit.draft : this.decision.choice;
    return kept ? this.#restored(kept) : this.translations[0];
  }

  get text() {
    return this.isEdited ? this.decision.edit.text : this.draft.text;
  }

  get problems() {
    return this.isEdited ? this.decision.problems ?? [] : [];
  }

  /** What the reader should look at: the model's doubts, or what is wrong with the edit. */
  get notes() {
    return this.isEdited ? this.problems : this.draft.warnings;
  }

  /** As /write_file takes it. */
  get settled() {
    return { draft: this.draft.text, links: this.draft.links, edit: this.isEdited ? this.text : undefined };
  }

  choose({ text, links }) {
    this.#decide({ choice: { text, links }, isSetAside: true });
    markUnsaved(true);
  }

  resumeEdit() {
    this.#decide({ isSetAside: false });
    markUnsaved(true);
  }

  edit(text) {
    const { draft } = this;
    this.#decide({ edit: { text, draft: { text: draft.text, links: draft.links } }, isSetAside: false });
    if (text === draft.text) this.#decide({ choice: this.decision.edit.draft, edit: undefined, problems: [] });
    markUnsaved(true);
  }

  /** Have the server check the edit's placeholders, unless it has. */
  async check() {
    const { edit } = this.decision;
    if (!this.isEdited || edit.isChecked) return;
    const problems = await checkEdit(this.model, { q: this.source, fixed: this.fixed, draft: edit.draft.text, s: edit.text });
    if (this.decision.edit === edit) this.#decide({ edit: { ...edit, isChecked: true }, problems });
  }
}

// With `serve --learn`: an edit is taught to the model when its sentence is closed, and can be taken back.

import { byId } from "./elements.js";
import { complain, report } from "./messages.js";
import { offer, sendCorrection } from "./server.js";
import { recall, remember } from "./work.js";

let shown, queue = Promise.resolve();

/** The text that the model was `taught` for a sentence, and any that the user has `withdrawn`. */
const stateOf = ({ key }) => recall(`correction ${key}`) ?? {};

export function showCorrection(sentence) {
  const { taught, withdrawn } = stateOf((shown = sentence));
  byId("correction").hidden = !offer.suggestions;
  byId("take-back").hidden = !taught;
  byId("correction-state").textContent = taught ? "The model has learned your correction."
    : withdrawn ? "Your correction is taken back." : "The model learns your correction when you are done.";
}

/** One change at a time, so that the server gets them in order. */
function inTurn(sentence, change) {
  const send = async (path, text, state) => {
    await sendCorrection(path, sentence.model, sentence.source, text);
    remember(`correction ${sentence.key}`, state);
  };
  queue = queue.then(() => change(stateOf(sentence), send))
    .catch((error) => complain(`The model has not changed: ${error.message}`))
    .then(() => shown && showCorrection(shown));
}

export function saveCorrection(sentence) {
  if (!offer.suggestions) return;
  inTurn(sentence, async ({ taught, withdrawn }, send) => {
    await sentence.check();
    const { text, isEdited, problems } = sentence;
    if (text === taught || text === withdrawn) return;
    if (problems.length) return report("Not learned: see the sentence's notes");
    if (taught) await send("unsuggest", taught, {});
    if (!isEdited || !text.trim()) return;
    await send("suggest", text, { taught: text });
    report("Correction learned");
  });
}

byId("take-back").addEventListener("click", () => {
  byId("edit").focus(); // the button is about to go
  inTurn(shown, ({ taught }, send) => taught && send("unsuggest", taught, { withdrawn: taught }));
});

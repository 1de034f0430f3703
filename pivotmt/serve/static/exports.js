// Copy and Download. Both have the user's choices and edits in them.

import { closeEditor } from "./editor.js";
import { byId, make } from "./elements.js";
import { complain, report, withdrawComplaint } from "./messages.js";
import { writeFile } from "./server.js";
import { markUnsaved } from "./work.js";

const LINK_MILLISECONDS = 60_000; // for which a download's address works

/** Whether to go on. If an edit has broken a placeholder, its sentence opens and the user is asked. */
async function isApproved(results) {
  const checks = results.sentences.map((sentence) => sentence.check());
  await Promise.allSettled(checks); // work must get out even when the server is down
  const number = results.sentences.findIndex(({ problems }) => problems.length);
  if (number < 0) return true;
  const { text, problems } = results.sentences[number];
  results.open(number);
  byId("edit").focus();
  return confirm(`In “${text}”, ${problems.join("; ")}. Go on anyway?`);
}

export async function copy(results) {
  if (!(await isApproved(results))) return;
  try {
    await navigator.clipboard.writeText(results.text);
    markUnsaved(false);
    report("Copied");
  } catch {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    closeEditor();
    getSelection().selectAllChildren(byId("translation"));
    report("Selected; now copy it");
  }
}

async function written({ model, file, sentences, text }) {
  if (!file) return { name: "translation.txt", contents: new Blob([text], { type: "text/plain;charset=utf-8" }) };
  return writeFile(model, file, sentences.map(({ settled }) => settled));
}

export async function download(results) {
  withdrawComplaint();
  if (!(await isApproved(results))) return;
  try {
    const { name, contents } = await written(results), href = URL.createObjectURL(contents);
    make("a", { href, download: name.replace(/(\.[^.]*)?$/, `.${results.model.target}$&`) }).click();
    setTimeout(() => URL.revokeObjectURL(href), LINK_MILLISECONDS);
    markUnsaved(false);
    report("Downloaded");
  } catch (error) {
    complain(error.message);
  }
}

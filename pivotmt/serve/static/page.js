// Joins the parts: when to translate, and which results may be taken away.

import { byId } from "./elements.js";
import { copy, download } from "./exports.js";
import { chosenModel, onModelChosen, showModels } from "./languages.js";
import { complain, counted, report, withdrawComplaint } from "./messages.js";
import { Results } from "./results.js";
import { explain, offer, refreshOffer } from "./server.js";
import { input, showSource, watchSource } from "./source.js";
import { recall, recallFiles, remember } from "./work.js";

const NOTHING = { sentences: [], gaps: [] };
let results, request, pause;

function showBusy(isBusy) {
  const isCurrent = results?.model.name === chosenModel().name && results.file === (recallFiles().open ?? undefined);
  byId("copy").disabled = byId("download").disabled = isBusy || !isCurrent || !results.sentences.length;
  byId("translation").ariaBusy = String(isBusy);
}

/** Hang up on the request in flight, so that the server drops it. */
function startOver() {
  clearTimeout(pause);
  request?.abort();
  showBusy(true);
}

/** If it fails, the results before it stay. */
async function translate() {
  startOver();
  const { signal } = (request = new AbortController()), model = chosenModel();
  withdrawComplaint();
  report("Translating…");
  try {
    const given = await input(signal);
    const answer = given ? await explain(model, given, signal) : NOTHING;
    signal.throwIfAborted();
    results = new Results(answer, model, given.file);
    results.show();
    report(given ? counted(answer.sentences.length, "sentence") : "");
  } catch (error) {
    if (signal.aborted) return;
    showModels();
    report(results?.sentences.length ? "Not up to date" : "");
    complain(error.message);
  }
  showBusy(false);
}

function translateAfterPause() {
  startOver();
  pause = setTimeout(translate, offer.frontendTimeout);
}

await refreshOffer().catch((error) => {
  complain(error.message);
  throw error;
});
if (byId("source").value) remember("text", byId("source").value); // typed while the page was loading
byId("key").value ||= recall("key") ?? "";
showModels();
showSource();

watchSource(translateAfterPause, translate);
onModelChosen(translate);
byId("key").addEventListener("input", ({ target }) => {
  remember("key", target.value);
  translateAfterPause();
});
byId("translate").addEventListener("click", translate);
byId("copy").addEventListener("click", () => copy(results));
byId("download").addEventListener("click", () => download(results));
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) translate();
});
translate();

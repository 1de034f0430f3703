// The controls, and the requests that they make.

import { byId, fill } from "./elements.js";
import { Results } from "./results.js";

const ALTERNATIVES = 3;
const NOTHING = { sentences: [], gaps: [] };
const source = byId("source");

async function ask(path, options = {}) {
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The server answered with status ${response.status}.`);
}

function complain(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: !message });
}

const [offer, settings] = await Promise.all([ask("models"), ask("frontend/settings")]).catch((error) => {
  complain(error.message);
  throw error;
});
let results, pending, typing, fileName = "translation";

function language(code) {
  const { name, rightToLeft } = offer.languages[code] ?? { name: code };
  return { name, properties: { lang: code, dir: rightToLeft ? "rtl" : "auto" } };
}

const pairOf = (model) => `${model.source} ${model.target}`;
const chosenModel = () => offer.models.find((model) => model.name === byId("model").value);

function show(answer, status = "") {
  results = new Results(answer, chosenModel().target, language);
  byId("status").textContent = status;
  byId("translation").ariaBusy = "false";
}

/** Run one piece of work, and hang up on the one before, so that the server drops it. */
async function replacing(status, work) {
  clearTimeout(typing);
  pending?.abort();
  const { signal } = (pending = new AbortController());
  complain("");
  byId("status").textContent = status;
  byId("translation").ariaBusy = "true";
  try {
    if (settings.keyRequired && !byId("key").value.trim()) throw new Error("This server needs an API key; enter it above.");
    await work(signal, byId("key").value.trim());
  } catch (error) {
    if (signal.aborted) return;
    show(NOTHING);
    complain(error.message);
  }
}

function translate() {
  const q = source.value, length = count();
  if (!q.trim()) {
    pending?.abort();
    complain("");
    return show(NOTHING);
  }
  return replacing("Translating…", async (signal, api_key) => {
    if (length > settings.charLimit) {
      throw new Error(`The text is over the limit of ${settings.charLimit.toLocaleString()} characters; send it in parts.`);
    }
    const { name, ...pair } = chosenModel();
    const alternatives = Math.min(ALTERNATIVES, offer.alternatives);
    const body = JSON.stringify({ q, ...pair, model: name, alternatives, api_key });
    const answer = await ask("explain", { method: "POST", headers: { "Content-Type": "application/json" }, body, signal });
    const sentences = answer.sentences.length;
    show(answer, `${sentences.toLocaleString()} sentence${sentences === 1 ? "" : "s"} translated`);
  });
}

function open(file) {
  return replacing("Reading the file…", async (signal, key) => {
    if (file.size > offer.bodyBytes) {
      throw new Error(`${file.name} is over the limit of ${offer.bodyBytes.toLocaleString()} bytes.`);
    }
    const body = new FormData();
    body.append("file", file);
    body.append("api_key", key);
    source.value = (await ask("read_file", { method: "POST", body, signal })).text;
    fileName = file.name.replace(/\.[^.]*$/, "");
    await translate();
  });
}

function count() {
  const length = [...source.value].length;
  byId("count").textContent = length ? `${length.toLocaleString()} / ${settings.charLimit.toLocaleString()}` : "";
  return length;
}

function choosePair() {
  const models = offer.models.filter((model) => pairOf(model) === byId("pair").value);
  fill(byId("model"), models.map(({ name }) => new Option(name, name)));
  byId("model-field").hidden = models.length < 2;
  const [from, to] = [models[0].source, models[0].target].map(language);
  byId("source-name").textContent = from.name;
  byId("target-name").textContent = to.name;
  source.lang = from.properties.lang;
  translate();
}

function download() {
  const href = URL.createObjectURL(new Blob([results.text], { type: "text/plain;charset=utf-8" }));
  Object.assign(document.createElement("a"), { href, download: `${fileName}.${results.target}.txt` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function copy() {
  try {
    await navigator.clipboard.writeText(results.text);
    byId("status").textContent = "Copied";
  } catch {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    getSelection().selectAllChildren(byId("translation"));
    byId("status").textContent = "Selected; now copy it";
  }
}

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
document.addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  const { files } = event.dataTransfer;
  if (files.length === 1) open(files[0]);
  else complain("Drop one file at a time.");
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) translate();
});
source.addEventListener("input", () => {
  if (!count()) fileName = "translation";
  clearTimeout(typing);
  typing = setTimeout(translate, settings.frontendTimeout);
});
byId("file").addEventListener("change", ({ target }) => {
  if (target.files.length) open(target.files[0]);
  target.value = "";
});
byId("choose").addEventListener("click", () => byId("file").click());
byId("translate").addEventListener("click", translate);
byId("download").addEventListener("click", download);
byId("copy").addEventListener("click", copy);
byId("pair").addEventListener("change", choosePair);
byId("model").addEventListener("change", translate);
byId("key").addEventListener("change", translate);

const pairs = new Map(offer.models.map((model) => [pairOf(model), [model.source, model.target].map(language)]));
fill(byId("pair"), [...pairs].map(([pair, [from, to]]) => new Option(`${from.name} → ${to.name}`, pair)));
byId("key-field").hidden = !settings.keyRequired;
choosePair();

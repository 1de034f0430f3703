// What the server offers, and the requests that the page makes of it.

import { byId } from "./elements.js";

const ALTERNATIVES = 3;

/** The answers of /models and /frontend/settings. */
export const offer = { models: [], languages: {} };

async function ask(path, options = {}) {
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached. Your work is kept; try again.");
  });
  if (response.ok) return response;
  const { error = `The server answered with status ${response.status}.` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error.replace("Invalid request: ", "")), { status: response.status });
}

export async function refreshOffer() {
  const answers = await Promise.all(["models", "frontend/settings"].map(async (path) => (await ask(path)).json()));
  Object.assign(offer, ...answers);
  byId("key-field").hidden = !offer.keyRequired;
}

function encoded({ file, ...values }) {
  if (!file) return { body: JSON.stringify(values), headers: { "Content-Type": "application/json" } };
  const body = new FormData();
  body.append("file", new Blob([file.bytes]), file.name);
  for (const [name, value] of Object.entries(values)) body.append(name, value);
  return { body };
}

async function post(path, values, signal) {
  const api_key = byId("key").value.trim();
  try {
    return await ask(path, { method: "POST", signal, ...encoded({ ...values, api_key }) });
  } catch (error) {
    if (error.status) await refreshOffer(); // it may have been restarted, with a key or other models
    if (error.status && offer.keyRequired && !api_key) throw new Error("This server needs an API key; enter it at the top.");
    throw error;
  }
}

const named = ({ name, source, target }) => ({ model: name, source, target });

export async function readFile(file, signal) {
  return (await (await post("read_file", { file }, signal)).json()).text;
}

/** `input` is {q} or {file}. */
export async function explain(model, input, signal) {
  const alternatives = Math.min(ALTERNATIVES, offer.alternatives);
  return (await post("explain", { ...named(model), ...input, alternatives }, signal)).json();
}

export async function checkEdit(model, values) {
  return (await (await post("check_edit", { ...named(model), ...values })).json()).problems;
}

export async function complete(model, q, prefix, signal) {
  return (await (await post("complete", { ...named(model), q, prefix }, signal)).json()).translatedText;
}

/** `path` is suggest or unsuggest. */
export async function sendCorrection(path, model, q, s) {
  await post(path, { ...named(model), q, s });
}

export async function writeFile(model, file, sentences) {
  const response = await post("write_file", { ...named(model), file, sentences: JSON.stringify(sentences) });
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  return { name, contents: await response.blob() };
}

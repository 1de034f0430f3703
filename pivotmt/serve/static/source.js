// What is to be translated: the typed text, or a file, which covers that text until it is closed.

import { byId } from "./elements.js";
import { complain } from "./messages.js";
import { offer, readFile } from "./server.js";
import { recall, recallFiles, remember, rememberFiles } from "./work.js";

const box = byId("source");
const length = () => [...box.value].length;

function showCount() {
  byId("count").textContent = box.value ? `${length().toLocaleString()} / ${offer.charLimit.toLocaleString()}` : "";
}

export function showSource() {
  const { open, waiting } = recallFiles(), file = waiting ?? open;
  Object.assign(box, { value: open?.text ?? recall("text") ?? "", readOnly: Boolean(open) });
  byId("file-name").textContent = file?.name ?? "";
  byId("close").hidden = !file;
  showCount();
}

/** Open the file that waits. One that the server has no use for is dropped; one that it never saw waits on. */
async function openWaitingFile(file, signal) {
  try {
    const text = await readFile(file, signal);
    if (!text.trim()) throw Object.assign(new Error("it has no text to translate"), { status: 400 });
    rememberFiles({ open: { ...file, text }, waiting: null });
  } catch (error) {
    if (![400, 413].includes(error.status) || signal.aborted) throw error;
    rememberFiles({ waiting: null });
    complain(error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`);
  }
  showSource();
}

/** {file} or {q}, or nothing if the box is blank. */
export async function input(signal) {
  if (recallFiles().waiting) await openWaitingFile(recallFiles().waiting, signal);
  const { open: file } = recallFiles();
  if (length() > offer.charLimit) {
    throw new Error(`The text is over the limit of ${offer.charLimit.toLocaleString()} characters; send it in parts.`);
  }
  return file ? { file } : box.value.trim() && { q: box.value };
}

/** Tell `typed` of each change to the text, and `replaced` when a file is opened or closed. */
export function watchSource(typed, replaced) {
  function replace(files) {
    rememberFiles(files);
    showSource();
    replaced();
  }

  async function take([file, ...others]) {
    if (!file || others.length) return complain("Open one file at a time.");
    if (file.size > offer.fileBytes) {
      return complain(`${file.name} is over the limit of ${offer.fileBytes.toLocaleString()} bytes.`);
    }
    const bytes = await file.arrayBuffer().catch(() => complain(`${file.name} cannot be read; is it a folder?`));
    if (bytes) replace({ waiting: { name: file.name, bytes } });
  }

  box.addEventListener("input", () => {
    remember("text", box.value);
    showCount();
    typed();
  });
  byId("choose").addEventListener("click", () => byId("file").click());
  byId("close").addEventListener("click", () => {
    replace(recallFiles().waiting ? { waiting: null } : { open: null });
    box.focus();
  });
  byId("file").addEventListener("change", async ({ target }) => {
    if (target.files.length) await take(target.files);
    target.value = "";
  });
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", kind === "dragover");
      if (kind === "drop") take(event.dataTransfer.files);
    });
  }
}

// The user's work. It belongs to this tab: it outlives a reload, and neither the server nor another tab has it.

import { complain } from "./messages.js";

addEventListener("beforeunload", (event) => recall("unsaved") && event.preventDefault());

const held = new Map(); // what is kept, and also what the browser has no room for
let files = history.state ?? {};

function keeping(store) {
  try {
    store();
  } catch {
    complain("The browser cannot keep all of your work, so download it before you reload this page.");
  }
}

export function recall(name) {
  if (!held.has(name)) keeping(() => held.set(name, JSON.parse(sessionStorage.getItem(name))));
  return held.get(name);
}

export function remember(name, value) {
  held.set(name, value);
  keeping(() => sessionStorage.setItem(name, JSON.stringify(value)));
}

/** The `open` file, and one that is `waiting` to be read. Each has a name and bytes; an open one has its text. */
export const recallFiles = () => files;

export function rememberFiles(changes) {
  files = { ...files, ...changes };
  keeping(() => history.replaceState(files, "")); // sessionStorage has no room for a file
}

/** Have the browser ask before the tab is closed, or stop that. */
export function markUnsaved(value) {
  remember("unsaved", value);
}

// What the page tells its user. A problem appears beside the control that was used last.

import { byId } from "./elements.js";

let area = byId("source-card");
for (const kind of ["pointerdown", "keydown", "input"]) {
  document.addEventListener(kind, ({ target }) => (area = target.closest(":has(> .actions)") ?? area), true);
}

export function complain(message) {
  const problem = Object.assign(byId("problem"), { textContent: message, hidden: false });
  area.querySelector(".actions").append(problem);
  problem.scrollIntoView({ block: "nearest" });
}

export function withdrawComplaint() {
  byId("problem").hidden = true;
}

export function report(status) {
  byId("status").textContent = status;
}

export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

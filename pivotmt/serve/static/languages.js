// The languages on offer, and the lists from which a model is chosen.

import { byId, fill } from "./elements.js";
import { offer } from "./server.js";
import { recall, remember } from "./work.js";

/** A language's name, and the properties of an element that is written in it. */
export function language(code) {
  const { name, rightToLeft } = offer.languages[code] ?? { name: code };
  return { name, properties: { lang: code, dir: rightToLeft ? "rtl" : "auto" } };
}

const pairOf = ({ source, target }) => `${source} ${target}`;
export const pairName = ({ source, target }) => `${language(source).name} → ${language(target).name}`;
export const chosenModel = () => offer.models.find(({ name }) => name === recall("model")) ?? offer.models[0];

export function showModels() {
  const chosen = chosenModel(), pairs = new Map(offer.models.map((model) => [pairOf(model), pairName(model)]));
  const rivals = offer.models.filter((model) => pairOf(model) === pairOf(chosen));
  fill(byId("pair"), [...pairs].map(([pair, name]) => new Option(name, pair, false, pair === pairOf(chosen))));
  fill(byId("model"), rivals.map(({ name }) => new Option(name, name, false, name === chosen.name)));
  byId("model-field").hidden = rivals.length < 2;
  byId("source-name").textContent = language(chosen.source).name;
  byId("source").lang = chosen.source;
}

export function onModelChosen(act) {
  const choose = (name) => {
    remember("model", name);
    showModels();
    act();
  };
  byId("pair").addEventListener("change", ({ target }) => choose(offer.models.find((m) => pairOf(m) === target.value)?.name));
  byId("model").addEventListener("change", ({ target }) => choose(target.value));
}

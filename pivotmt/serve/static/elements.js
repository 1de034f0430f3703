// Users' text enters the page only as text nodes.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, children = []) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children) element.append(child);
  return element;
}

export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}

/** A text with `wrap(part, span)` in place of each {start, stop}. */
export function withSpans(text, spans, wrap) {
  const parts = [];
  let done = 0;
  for (const span of spans.filter(Boolean).sort((one, other) => one.start - other.start)) {
    if (span.start < done) continue;
    parts.push(text.slice(done, span.start), wrap(text.slice(span.start, span.stop), span));
    done = span.stop;
  }
  return [...parts, text.slice(done)];
}

/** Make the items one stop for Tab, with the arrow keys moving among them. Moving to one chooses it. */
export function roving(items, choose, first = 0) {
  let current = first;
  const mark = (number, chosen) => {
    items[number].tabIndex = chosen ? 0 : -1;
    if (items[number].role === "option") items[number].ariaSelected = String(chosen);
  };
  items.forEach((item, number) => {
    mark(number, number === first);
    item.addEventListener("focus", () => {
      mark(current, false);
      mark((current = number), true);
      choose(number);
    });
    item.addEventListener("keydown", (event) => {
      const right = item.parentElement.matches(":dir(rtl)") ? -1 : 1;
      const steps = { ArrowDown: 1, ArrowUp: -1, ArrowRight: right, ArrowLeft: -right };
      const next = { Home: 0, End: items.length - 1 }[event.key] ?? number + steps[event.key];
      if (Number.isNaN(next) || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      items[next]?.focus();
    });
  });
}

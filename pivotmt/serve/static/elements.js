// Users' text enters the page only as text nodes.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, children = []) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, children);
  return element;
}

export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}

/** A text with `wrap(part, range)` in place of each [start, end]. Those count code points, as the server does. */
export function withRanges(text, ranges, wrap) {
  const characters = [...text], parts = [];
  const slice = (start, end) => characters.slice(start, end).join("");
  let done = 0;
  for (const range of ranges.toSorted((one, other) => one[0] - other[0])) {
    if (range[0] < done) continue;
    parts.push(slice(done, range[0]), wrap(slice(range[0], range[1]), range));
    done = range[1];
  }
  return [...parts, slice(done)];
}

/** Make the items one stop for Tab, with the arrow keys moving among them. `reach` is told where the focus goes. */
export function roving(items, reach = () => {}, first = 0) {
  let current = first;
  items.forEach((item, number) => {
    item.tabIndex = number === first ? 0 : -1;
    item.addEventListener("focus", () => {
      items[current].tabIndex = -1;
      items[(current = number)].tabIndex = 0;
      reach(number);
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

/** Make an element that holds running text act as a button does. */
export function onPress(element, act) {
  element.addEventListener("click", act);
  element.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    act(event);
  });
}

// The data, and what every section uses. A guest's text only ever enters the page as a text node.
"use strict";

// Each table comes as a row of names and then rows of values.
const data = Object.fromEntries(
  Object.entries(JSON.parse(document.getElementById("data").textContent)).map(
    ([table, [names, ...rows]]) => [
      table,
      rows.map(row => Object.fromEntries(names.map((name, i) => [name, row[i]]))),
    ],
  ),
);
const [run] = data.summary;

const find = selector => document.querySelector(selector);
const sum = numbers => numbers.reduce((total, number) => total + number, 0);
const largest = numbers => numbers.reduce((most, number) => Math.max(most, number), 0);
const clamp = (number, least, most) => Math.min(Math.max(number, least), most);
const ratio = (part, whole) => (whole ? part / whole : 0);
const baseName = path => path.slice(path.lastIndexOf("/") + 1);
const capitalised = text => text[0].toUpperCase() + text.slice(1);

// A long name is shown without its template arguments, but a search looks at all of it.
const fullName = fn => fn.full_name || fn.name;
const holds = (name, text) => name.toLowerCase().includes(text.toLowerCase());
const nameHolds = (fn, text) => holds(fn.name, text) || holds(fn.full_name, text);

const selections = [run.recorded_selection, run.selection].filter(Boolean);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat());
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const grouped = new Intl.NumberFormat("en-US").format;
const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 })
  .format;
const percent = share => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
const counted = (count, one, many = `${one}s`) => `${grouped(count)} ${count === 1 ? one : many}`;

function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = clamp(Math.floor(Math.log2(size) / 10), 0, units.length - 1);
  return `${Number((size / 1024 ** power).toFixed(1))} ${units[power]}`;
}

// The busiest functions have a colour, which is the same in every chart.
const HUES = 8;
const coloured = [...data.functions]
  .sort((a, b) => b.self - a.self)
  .slice(0, HUES)
  .filter(({ self }) => self >= run.instructions / 1000);
const colourOf = fn =>
  coloured.includes(fn) ? `var(--hue${coloured.indexOf(fn)})` : "var(--rest)";
const legendItem = (colour, name, content = name) =>
  html("li", { title: name }, html("i", { style: `background:${colour}` }), content);

const track = (label, height, ...content) =>
  html(
    "div",
    { class: "track" },
    label instanceof Node ? label : html("div", { class: "label", title: label }, label),
    html("div", { class: "plot", style: `height:${height}px` }, ...content),
  );

// @ticks are pairs of a place from 0 to 1 and a text.
function axis(label, ticks) {
  const row = track(
    label,
    18,
    ticks
      .filter(([place]) => place < 0.96)
      .map(([place, text]) =>
        html("span", { class: place > 0.8 ? "late" : "", style: `left:${100 * place}%` }, text),
      ),
  );
  row.lastChild.classList.add("axis");
  return row;
}

function duration(ns) {
  const power = clamp(Math.floor(Math.log10(ns) / 3), 0, 3);
  return `${+(ns / 1000 ** power).toPrecision(6)} ${["ns", "\u00b5s", "ms", "s"][power]}`;
}

function timeAxis() {
  const length = run.columns * run.column_width;
  const power = 10 ** Math.floor(Math.log10(length / 10));
  const step = power * [1, 2, 5, 10].find(factor => length / (factor * power) <= 10);
  return axis(
    run.has_clock ? "guest time" : "instructions",
    Array.from({ length: Math.ceil(length / step) }, (_, i) => [
      (i * step) / length,
      (run.has_clock ? duration : brief)(i * step),
    ]),
  );
}

const timeOf = column => `At ${(run.has_clock ? duration : grouped)(column * run.column_width)}`;

// Lets the mouse and the arrow keys point at a cell of a section's chart, and tells what is there.
// @rows is a number of equal rows, or else the tracks. A click or Enter calls @activate.
function addCursor(section, columns, rows, describe, activate) {
  const chart = section.querySelector(".chart");
  const cursor = html("div", { class: "cursor", hidden: "" });
  const overlay = html("div", { class: activate ? "overlay active" : "overlay" }, cursor);
  const rowCount = rows.length ?? rows;
  const topOf = y => rows[y]?.offsetTop ?? (y * overlay.clientHeight) / rowCount;
  let column = 0,
    row = 0;

  function point(x, y) {
    column = clamp(Math.floor(x), 0, columns - 1);
    row = clamp(y, 0, rowCount - 1);
    cursor.hidden = false;
    cursor.style.cssText =
      `left:${(100 * column) / columns}%;width:${100 / columns}%;` +
      `top:${topOf(row)}px;height:${topOf(row + 1) - topOf(row)}px`;
    section.querySelector("output").textContent = describe(column, row);
  }

  function follow({ offsetX, offsetY }) {
    let y = 0;
    while (y + 1 < rowCount && topOf(y + 1) <= offsetY) y++;
    point((offsetX / overlay.clientWidth) * columns, y);
  }

  overlay.addEventListener("pointermove", follow);
  overlay.addEventListener("click", event => {
    follow(event);
    activate?.(column, row);
  });
  overlay.addEventListener("pointerleave", () => {
    cursor.hidden = true;
  });
  chart.addEventListener("blur", () => {
    cursor.hidden = true;
  });
  chart.addEventListener("focus", () => point(column, row));
  chart.addEventListener("keydown", event => {
    const step = event.shiftKey ? 16 : 1;
    const move = {
      ArrowLeft: [-step, 0],
      ArrowRight: [step, 0],
      ArrowUp: [0, -step],
      ArrowDown: [0, step],
      Home: [-columns, 0],
      End: [columns, 0],
    }[event.key];
    if (event.key === "Enter") activate?.(column, row);
    if (!move) return;
    event.preventDefault();
    point(column + move[0], row + move[1]);
  });
  chart.append(overlay);
}

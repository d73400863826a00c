// Flame graphs. Only the frames that are wide enough to see are in the document.
"use strict";

const FRAME_HEIGHT = 19;
const THINNEST = 1 / 1200;
const LEGIBLE = 1 / 25;

// Each of @rows has a total, the index of its parent, and that of its function or else a name.
function frameTree(rows, all) {
  const name = selections.length ? "selected" : "all";
  const root = { name, ...all, depth: 0, start: 0, children: [] };
  const frames = [];

  for (const row of rows) {
    const fn = data.functions[row.function];
    const caller = frames[row.parent] ?? root;
    const depth = caller.depth + 1;
    frames.push({ ...row, fn, name: fn?.name ?? row.name, caller, depth, children: [] });
    caller.children.push(frames.at(-1));
  }
  for (const frame of [root, ...frames]) {
    let start = frame.start;
    for (const child of frame.children.sort((a, b) => b.total - a.total)) {
      child.start = start;
      start += child.total;
    }
  }
  return [root, frames];
}

// A function with no colour of its own gets a faint one by its name, to tell it from its neighbours.
function frameColour({ fn, name }) {
  const hash = [...name].reduce((so, letter) => (31 * so + letter.codePointAt(0)) % 1009, 0);
  return coloured.includes(fn)
    ? colourOf(fn)
    : `color-mix(in srgb, var(--hue${hash % HUES}) 25%, var(--rest))`;
}

function describeFrame({ fn, name, self, total, deep }) {
  return (
    `${counted(total, "instruction")} (${percent(total / run.instructions)}), ` +
    (deep ? "all its own, at this depth or any greater" : `${grouped(self)} of them its own`) +
    `: ${name}${fn?.module ? ` in ${fn.module}` : ""}`
  );
}

// The graph may lack some of a function's frames, but the table has all that it ran.
function describeMatches(drawn, functions, isWhole) {
  const share = Math.max(drawn, largest(functions.map(fn => fn.total))) / run.instructions;
  const listsAll = run.functions === data.functions.length;

  if (drawn) return shareOfMatches(share, isWhole || (functions.length === 1 && listsAll));
  if (functions.length) return "Too thin to draw; see Functions";
  return listsAll ? "No match" : `No match in the ${grouped(data.functions.length)} largest`;
}

const shareOfMatches = (share, isExact) =>
  `${isExact || share < 0.0005 || share === 1 ? "" : "At least "}${percent(share)} matches`;

function showFlame() {
  const section = find("#flame");
  const tree = frameTree(data.frames, { self: 0, total: run.instructions });

  drawFlame(section, tree, describeFrame, describeMatches);
  addEventListener("keydown", event => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    section.querySelector("input").focus({ preventScroll: true });
    section.scrollIntoView();
  });
}

// @describeSearch gets the width that matches, the functions that do, and if no frame is missing.
function drawFlame(section, [root, frames], describe, describeSearch) {
  const isWhole =
    sum(frames.map(({ self }) => self)) === root.total && !frames.some(({ deep }) => deep);
  const chart = section.querySelector(".chart");
  const search = section.querySelector("input");
  const codeButton = section.querySelector("button");
  const status = section.querySelector("[role=status]");
  let zoomed = root,
    chosen = root,
    found = [],
    fitting = new Set(),
    shown;

  const matches = ({ fn, name, caller }) =>
    fn ? fitting.has(fn) : caller && search.value && holds(name, search.value);
  // A match within a match counts once.
  const matched = frame => (matches(frame) ? frame.total : sum(frame.children.map(matched)));
  const tell = frame => {
    section.querySelector("output").textContent = describe(frame);
  };

  function place(frame) {
    const above = frame.depth < zoomed.depth;
    const left = above ? 0 : (frame.start - zoomed.start) / zoomed.total;
    const width = above ? 1 : frame.total / zoomed.total;

    shown.set(
      frame,
      html(
        "div",
        {
          class: `frame${above ? " above" : ""}${matches(frame) ? " match" : ""}`,
          style:
            `left:${100 * left}%;width:${100 * width}%;top:${frame.depth * FRAME_HEIGHT}px;` +
            `--hue:${frameColour(frame)}`,
          onclick: () => enter(frame),
          // A frame that is drawn under a resting pointer is entered too, but not moved in.
          onpointermove: () => tell(frame),
          title: frame.fn ? fullName(frame.fn) : "",
        },
        width > 0.015 ? frame.name : "",
      ),
    );
    if (!above)
      frame.children.filter(child => child.total >= THINNEST * zoomed.total).forEach(place);
  }

  function draw() {
    shown = new Map();
    for (let frame = zoomed; frame; frame = frame.caller) place(frame);
    const depth = largest([...shown.keys()].map(frame => frame.depth)) + 1;
    chart.replaceChildren(
      html(
        "div",
        {
          class: search.value ? "frames searching" : "frames",
          style: `height:${depth * FRAME_HEIGHT}px`,
        },
        [...shown.values()],
      ),
    );
    choose(chosen);
  }

  function choose(frame) {
    shown.get(chosen)?.classList.remove("chosen");
    chosen = frame;
    shown.get(chosen).classList.add("chosen");
    tell(chosen);
    codeButton.disabled = !chosen.fn;
  }

  function zoom(frame) {
    zoomed = chosen = frame;
    draw();
  }

  function enter(frame) {
    if (frame === zoomed && frame.fn) openCode(frame.fn);
    else zoom(frame);
  }

  // Zooms no further than it takes to make the frame legible.
  function goToMatch(index) {
    chosen = zoomed = found[index];
    while (zoomed.caller && chosen.total >= LEGIBLE * zoomed.caller.total) zoomed = zoomed.caller;
    draw();
    chart.scrollTop = shown.get(chosen).offsetTop - chart.clientHeight / 2;
    status.textContent =
      describeSearch(matched(root), [...fitting], isWhole) +
      (found.length > 1 ? `; ${grouped(index + 1)} of ${grouped(found.length)}` : "");
  }

  function runSearch() {
    fitting = new Set(search.value && data.functions.filter(fn => nameHolds(fn, search.value)));
    found = frames.filter(matches).sort((a, b) => b.total - a.total);
    if (found.length) return goToMatch(0);
    status.textContent = search.value && describeSearch(0, [...fitting], isWhole);
    draw();
  }

  function neighbour(key) {
    const level = [...shown.keys()].filter(frame => frame.depth === chosen.depth);
    return {
      ArrowUp: chosen.caller,
      ArrowDown: chosen.children.find(child => shown.has(child)),
      ArrowLeft: level[level.indexOf(chosen) - 1],
      ArrowRight: level[level.indexOf(chosen) + 1],
    }[key];
  }

  chart.addEventListener("keydown", event => {
    if (event.key === "Enter") enter(chosen);
    else if (event.key === "Escape") zoom(root);
    else if (event.key.startsWith("Arrow")) choose(neighbour(event.key) ?? chosen);
    else return;
    event.preventDefault();
    if (document.activeElement === chart) shown.get(chosen).scrollIntoView({ block: "nearest" });
  });
  chart.addEventListener("pointerleave", () => tell(chosen));
  codeButton.addEventListener("click", () => openCode(chosen.fn));
  search.addEventListener("input", runSearch);
  search.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key !== "Enter" || !found.length) return;
    const index = found.indexOf(chosen);
    goToMatch(shiftKey ? (index > 0 ? index : found.length) - 1 : (index + 1) % found.length);
  });
  draw();
}

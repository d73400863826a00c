// The table of functions, their annotated code, and tables of single instructions.
"use strict";

const listings = new Map();
for (const insn of data.code) {
  const fn = data.functions[insn.function];
  if (!listings.has(fn)) listings.set(fn, []);
  listings.get(fn).push(insn);
}
const annotated = [...listings.keys()].sort((a, b) => b.self - a.self);

function sourceRow({ file, line, text, changed }, figures) {
  return html(
    "tr",
    { class: "source mono" },
    html("td", { colspan: figures }),
    html(
      "td",
      { colspan: 2 },
      html("span", { class: "dim" }, `${file}:${line}`),
      changed ? html("em", { class: "dim" }, "changed since the build") : text,
    ),
  );
}

function describeListing(fn, shown) {
  const all = "qtrail profile --annotate prints";
  if (!fn.code_size) return "None of its own instructions were traced.";
  if (!shown) return `The page had no room for its code, which ${all}.`;
  return shown < fn.code_size
    ? `These are the ${grouped(shown)} costliest of its ${grouped(fn.code_size)} instructions; ` +
        `${all} them all.`
    : "";
}

// Shows the code of @fn, scrolled to the instruction at @pc or else to its hottest.
function drawListing(fn, pc) {
  const insns = listings.get(fn) ?? [];
  const listing = find("#code .listing");

  find("#code select").value = annotated.indexOf(fn);
  find("#code h3").textContent = fn.name;
  find("#code .name").textContent = fn.full_name;
  find("#code .note").textContent = describeListing(fn, insns.length);
  if (!insns.length) return listing.replaceChildren();
  const figures = [
    ["Executions", "executions"],
    ...(run.has_accesses ? [["L1D misses", "l1d_misses", "miss"]] : []),
    ["Mispredictions", "mispredictions", "miss"],
  ].map(([title, key, look]) => ({
    title,
    key,
    look,
    most: largest(insns.map(insn => insn[key])),
  }));
  // An instruction that faulted the first time has not run, so the one before stands for it.
  const sought =
    (pc && insns.findLast(insn => BigInt(insn.pc) <= BigInt(pc))) ??
    insns.find(insn => insn.executions === figures[0].most);
  const body = html("tbody");
  let soughtRow;

  insns.forEach((insn, i) => {
    const before = insns[i - 1];
    const row = html(
      "tr",
      { class: insn.pc === pc ? "mono sought" : "mono" },
      figures.map(({ key, look, most }) =>
        barCell(
          insn[key] ? grouped(insn[key]) : "",
          ratio(insn[key], Math.max(most, run[key] / 100 || 0)),
          look,
        ),
      ),
      html("td", { class: "dim address" }, insn.pc),
      html("td", {}, insn.text),
    );

    if (before && BigInt(before.pc) + BigInt(before.size) !== BigInt(insn.pc))
      body.append(
        html(
          "tr",
          { class: "mono dim" },
          html("td", { colspan: figures.length }),
          html("td", { colspan: 2 }, "\u22ef"),
        ),
      );
    if (insn.source >= 0 && insn.source !== before?.source)
      body.append(sourceRow(data.source[insn.source], figures.length));
    body.append(row);
    if (insn === sought) soughtRow = row;
  });
  listing.replaceChildren(
    html(
      "table",
      {},
      html(
        "thead",
        {},
        html(
          "tr",
          {},
          figures.map(({ title }) => html("th", { scope: "col", class: "number" }, title)),
          html("th", { scope: "col", class: "address" }, "Address"),
          html("th", { scope: "col" }, "Code"),
        ),
      ),
      body,
    ),
  );
  listing.scrollTop = soughtRow.offsetTop - listing.clientHeight / 3;
}

// The browser's Back button returns to where the reader was.
function openCode(fn, pc) {
  history.pushState(null, "", "#code");
  drawListing(fn, pc);
  find("#code").scrollIntoView();
  find("#code .listing").focus({ preventScroll: true });
}

// @text, as a way to the code of @fn if the page has it.
function codeLink(text, fn, pc) {
  if (!listings.has(fn)) return text;
  return html("button", { type: "button", class: "plain", onclick: () => openCode(fn, pc) }, text);
}

function showCode() {
  const choice = find("#code select");
  if (!annotated.length) return;
  choice.append(
    ...annotated.map((fn, i) =>
      html("option", { value: i }, `${percent(fn.self / run.instructions)} ${fn.name}`),
    ),
  );
  choice.addEventListener("change", () => drawListing(annotated[choice.value]));
  const cost = fn =>
    fn.self / run.instructions +
    ratio(fn.l1d_misses, run.l1d_misses) +
    ratio(fn.mispredictions, run.mispredictions);
  drawListing(annotated.reduce((worst, fn) => (cost(fn) > cost(worst) ? fn : worst)));
}

function showFunctions() {
  const section = find("#functions");
  const missColumn = (title, key) => barColumn(title, fn => fn[key], run[key], "miss");
  const filter = addTable(
    section,
    [
      textColumn("Function", fullName, "", fn => codeLink(fn.name, fn)),
      textColumn("Module", fn => fn.module, "dim"),
      numberColumn("Calls", fn => fn.calls),
      barColumn("Self", fn => fn.self, run.instructions),
      numberColumn("Share", fn => fn.self / run.instructions, percent),
      barColumn("Total", fn => fn.total, run.instructions),
      ...(run.has_accesses
        ? [missColumn("L1I misses", "l1i_misses"), missColumn("L1D misses", "l1d_misses")]
        : []),
      missColumn("Mispredictions", "mispredictions"),
    ],
    data.functions,
    "Self",
  );

  section
    .querySelector("p")
    .append(
      "Self is what ran in a function, and total adds all that it called." +
        (run.functions > data.functions.length
          ? ` These are the ${grouped(data.functions.length)} largest by total.`
          : ""),
    );
  section
    .querySelector("input")
    .addEventListener("input", ({ target }) =>
      filter(fn => nameHolds(fn, target.value) || holds(fn.module, target.value)),
    );
}

// Instructions that caused @what, of which the run had @whole. @rate is a title and a format.
function addCulprits(section, rows, what, whole, [rateTitle, format]) {
  const place = row => row.place || row.pc;
  addTable(
    section,
    [
      textColumn("Place", place, "", row =>
        codeLink(place(row), data.functions[row.function], row.pc),
      ),
      textColumn("Instruction", row => row.text, "mono"),
      textColumn("Source", row => row.file && `${row.file}:${row.line}`, "dim"),
      numberColumn("Executions", row => row.executions),
      barColumn(what, row => row.misses, whole, "miss"),
      numberColumn(rateTitle, row => ratio(row.misses, row.executions), format),
    ],
    rows,
    what,
  );
}

function showBranches() {
  find("#branches p").append(`Those that the predictor ${run.predictor} got wrong most often.`);
  addCulprits(find("#branches"), data.branches, "Mispredictions", run.mispredictions, [
    "Rate",
    percent,
  ]);
}

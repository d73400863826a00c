// What ended the run, unless it came to its own end: a crash, a signal or a limit.
"use strict";

const [ending] = data.ending;
const [crash] = data.crash; // with no cause, it tells where the run was stopped

function describeStatus() {
  const status = run.complete ? `exit status ${run.status}` : "no exit status";
  if (ending.signal)
    return ending.signalled
      ? `SIG${ending.signal} ended the guest, which gives ${status}.`
      : `The guest ended with ${status}, which usually stands for SIG${ending.signal}.`;
  if (ending.cut) return `${capitalised(ending.cut)}, which gives ${status}.`;
  return run.status === 124
    ? `The guest ended with ${status}, which usually stands for a timeout.`
    : "";
}

function crashedWho() {
  if (run.system) return `On CPU ${crash.thread}${crash.task && `, in the task ${crash.task}`}.`;
  return `In thread ${crash.thread} of process ${crash.pid} (${baseName(crash.program)}).`;
}

// An inlined frame's code is that of the next frame which is not.
function stackTable() {
  const owner = i => {
    const { name, module } = data.stack.slice(i).find(({ event }) => event !== "inlined") ?? {};
    const named = data.functions.filter(fn => fn.name === name && fn.module === module);
    return (
      named.find(fn => listings.get(fn)?.some(({ pc }) => pc === data.stack[i].pc)) ?? named[0]
    );
  };
  const rows = data.stack.flatMap(({ frame, pc, name, event, module, source }, i) => {
    const skipped = frame - (data.stack[i - 1]?.frame ?? -1) - 1;
    const gap = html("td", { colspan: 5, class: "dim" }, `\u22ef ${counted(skipped, "frame")}`);
    const row = html(
      "tr",
      {},
      html("td", { class: "number dim" }, String(frame)),
      html(
        "td",
        { title: name },
        codeLink(name, owner(i), pc),
        ["call", "tail", "in"].includes(event) ? [] : html("span", { class: "dim" }, ` (${event})`),
      ),
      html("td", {}, source),
      html("td", { class: "dim" }, module),
      html("td", { class: "mono dim" }, pc),
    );
    return skipped ? [html("tr", {}, gap), row] : [row];
  });
  const heads = ["Frame", "Function", "Source", "Module", "Address"].map((title, i) =>
    html("th", { scope: "col", class: i ? "" : "number" }, title),
  );
  return html(
    "div",
    { class: "scroller", tabindex: 0, role: "group", "aria-label": "The stack" },
    html("table", {}, html("thead", {}, html("tr", {}, heads)), html("tbody", {}, rows)),
  );
}

function showEnding() {
  const section = find("#ending");
  const status = describeStatus();
  if (!crash && !status) return section.remove();
  const cause = crash?.cause;
  section.querySelector("h2").append(cause ? "Crash" : "Ending");
  section
    .querySelector(".lead")
    .append(cause ? cause + (crash.address && ` at the address ${crash.address}`) : status);
  if (!crash) return;
  const unseen = selections.length && !crash.faulted;
  const title = crash.faulted ? "Faulted" : unseen ? "Last selected" : "Last instruction";
  const facts = [
    [title, crash.text && `${crash.place || crash.pc}  ${crash.text}`],
    ["Line", crash.source && `${crash.source}  ${crash.line}`],
    ["State", crash.state],
    ["Note", cause && unseen && "The selection may have left out the code that crashed."],
  ].filter(([, text]) => text);

  section.querySelector(".heading p").append(`${crashedWho()} ${cause ? status : ""}`.trim());
  section.append(
    html(
      "dl",
      {},
      facts.flatMap(([term, text]) => [html("dt", {}, term), html("dd", { class: "mono" }, text)]),
    ),
    data.stack.length ? stackTable() : "",
  );
}

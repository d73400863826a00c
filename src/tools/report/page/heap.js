// The flame graph of the bytes that were allocated.
"use strict";

function showHeap() {
  const tops = data.allocations.filter(({ parent }) => parent < 0);
  const all = { total: sum(tops.map(row => row.total)), count: sum(tops.map(row => row.count)) };
  const describe = ({ name, total, count, deep }) =>
    `${bytes(total)} (${percent(total / all.total)}) in ${counted(count, "allocation")}` +
    `${deep ? ", at this depth or any greater" : ""}: ${name}`;
  const describeSearch = (drawn, _, isWhole) =>
    drawn ? shareOfMatches(drawn / all.total, isWhole) : "No match";

  if (!all.total) return find("#heap").remove();
  drawFlame(find("#heap"), frameTree(data.allocations, all), describe, describeSearch);
}

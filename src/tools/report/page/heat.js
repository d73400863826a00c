// The heat map: a row for each band of addresses that was used, the highest at the top.
"use strict";

const rampColours = () =>
  getComputedStyle(document.documentElement).getPropertyValue("--ramp").trim().split(/\s+/);

// The red, green, blue and alpha at @place, from 0 to 1, along the ramp.
function shade(ramp, place) {
  const at = place * (ramp.length - 1);
  const low = Math.min(Math.floor(at), ramp.length - 2);
  const channel = (colour, i) => parseInt(colour.substr(1 + 2 * i, 2), 16);
  return [0, 1, 2]
    .map(
      i => channel(ramp[low], i) + (channel(ramp[low + 1], i) - channel(ramp[low], i)) * (at - low),
    )
    .concat(255);
}

// Names the runs of bands that belong together, where there is room.
function regionLabels(bands, height) {
  const LABEL_HEIGHT = 13;
  const regions = [];

  bands.forEach((band, i) => {
    const adjoins =
      i && BigInt(bands[i - 1].address) - BigInt(band.address) === BigInt(run.band_size);
    if (!i || band.name !== bands[i - 1].name || (!band.name && !adjoins))
      regions.push({ first: i, count: 0 });
    Object.assign(regions.at(-1), {
      name: band.name || band.address,
      count: regions.at(-1).count + 1,
    });
  });
  const scale = height / bands.length;
  return html(
    "div",
    { class: "regions" },
    regions.map(({ first, count, name }) =>
      html(
        "div",
        {
          class: "label",
          title: name,
          style: `top:${first * scale}px;height:${count * scale - 1}px`,
        },
        html("span", {}, count * scale >= LABEL_HEIGHT ? name : ""),
      ),
    ),
  );
}

function showHeat() {
  const section = find("#memory");
  if (!data.heat.length) return section.remove();
  const bands = [...data.heat].reverse();
  const height = bands.length * clamp(Math.round(320 / bands.length), 1, 20);
  const canvas = html("canvas", { width: run.columns, height: bands.length });
  const choice = section.querySelector("select");

  function draw() {
    const ramp = rampColours();
    const counts = bands.flatMap(
      band => band[choice.value] ?? band.loads.map((n, x) => n + band.stores[x]),
    );
    const most = largest(counts);
    const image = new ImageData(run.columns, bands.length);

    counts.forEach((count, i) => {
      if (count) image.data.set(shade(ramp, Math.log(count) / Math.log(most + 1)), 4 * i);
    });
    canvas.getContext("2d").putImageData(image, 0, 0);
    section
      .querySelector(".legend")
      .replaceChildren(
        html(
          "li",
          {},
          "1",
          html("i", { class: "ramp", style: `background:linear-gradient(to right,${ramp})` }),
          `${grouped(most)} accesses`,
        ),
      );
  }

  section
    .querySelector("p")
    .append(
      `A row for each ${bytes(run.band_size)} of ` +
        `${run.system ? "physical " : ""}addresses in use, the highest at the top.`,
    );
  section
    .querySelector(".chart")
    .append(track(regionLabels(bands, height), height, canvas), timeAxis());
  addCursor(
    section,
    run.columns,
    bands.length,
    (x, y) =>
      `${timeOf(x)}: ` +
      `${counted(bands[y].loads[x], "load")} and ${counted(bands[y].stores[x], "store")} ` +
      `in the row at ${bands[y].address} ${bands[y].name}`,
  );
  choice.addEventListener("change", draw);
  addEventListener("theme", draw);
  draw();
}

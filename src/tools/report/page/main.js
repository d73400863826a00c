// Puts the page together.
"use strict";

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  find("#theme").textContent = dark ? "Light theme" : "Dark theme";
  dispatchEvent(new Event("theme"));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
find("#theme").addEventListener("click", () =>
  setTheme(document.documentElement.dataset.theme !== "dark"),
);
setTheme(prefersDark.matches);

showSummary();
showTimeline();
showHeat();
showFlame();
showFunctions();
showCode();
showCache();
showBranches();
showEvents();
find("#contents").append(
  ...[...document.querySelectorAll("section")].map(section =>
    html("a", { href: `#${section.id}` }, section.querySelector("h2").textContent),
  ),
);

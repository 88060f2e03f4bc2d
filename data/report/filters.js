const form = document.querySelector("form");

function applyFilters() {
  const chosen = Object.fromEntries(new FormData(form));
  const words = chosen.words.toLowerCase().split(/\s+/);
  for (const item of document.querySelectorAll("[data-project]")) {
    const isFinding = item.matches(".finding");
    const names = isFinding ? ["project", "class", "tier", "active"] : ["project"];
    const text = item.textContent.toLowerCase();
    item.hidden =
      names.some((name) => chosen[name] && chosen[name] !== item.dataset[name]) ||
      (isFinding && !words.every((word) => text.includes(word)));
  }
  for (const chart of document.querySelectorAll("[data-chart]")) {
    chart.hidden = chart.dataset.chart !== chosen.project;
  }
  for (const section of document.querySelectorAll("[data-section]")) {
    const all = section.querySelectorAll(".finding").length;
    const shown = section.querySelectorAll(".finding:not([hidden])").length;
    section.querySelector("output").value = shown === all ? all : `${shown} of ${all}`;
  }
}

form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("pageshow", applyFilters);

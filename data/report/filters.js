const form = document.querySelector("form");

function applyFilters() {
  const chosen = Object.fromEntries(new FormData(form));
  const words = chosen.q.toLowerCase().split(/\s+/);
  for (const item of document.querySelectorAll("[data-project]")) {
    const isFinding = item.matches(".finding");
    const names = isFinding ? ["project", "kind"] : ["project"];
    const text = isFinding ? item.textContent.toLowerCase() : "";
    item.hidden =
      names.some((name) => chosen[name] && chosen[name] !== item.dataset[name]) ||
      (isFinding && !words.every((word) => text.includes(word)));
  }
  for (const overview of document.querySelectorAll("[data-overview]")) {
    overview.hidden = overview.dataset.overview !== (chosen.project ?? "");
  }
  for (const group of document.querySelectorAll("[data-group]")) {
    group.hidden = !group.querySelector(".finding:not([hidden])");
  }
  for (const section of document.querySelectorAll("[data-section]")) {
    const all = section.querySelectorAll(".finding").length;
    const shown = section.querySelectorAll(".finding:not([hidden])").length;
    section.querySelector(".number").textContent = shown === all ? all : `${shown} of ${all}`;
    section.hidden = Boolean(chosen.state) && chosen.state !== section.id;
  }
  const isFiltered = Object.values(chosen).some(Boolean);
  const isAnyShown = document.querySelector("[data-section]:not([hidden]) .finding:not([hidden])");
  document.getElementById("no-match").hidden = !isFiltered || Boolean(isAnyShown);
}

function readAddress() {
  const wanted = new URLSearchParams(location.search);
  for (const field of form.elements) {
    field.value = wanted.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  applyFilters();
  const linked = document.getElementById(location.hash.slice(1));
  if (linked?.matches(".finding")) linked.open = true;
  linked?.scrollIntoView();
}

form.addEventListener("input", () => {
  const address = new URL(location);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  address.hash = "";
  applyFilters();
  history.replaceState(null, "", address);
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("pageshow", readAddress);
addEventListener("hashchange", readAddress);

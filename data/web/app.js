// Keys, and small comforts. Every page works without this.
// An element with data-key="x" is pressed by that key; "g x" is G and then X.
"use strict";

const FIELDS = "input:not([type=hidden], [type=checkbox], [type=radio]), textarea, select";
const useKeys = document.getElementById("use-keys");
let prefix = "";
let isSending = false;

useKeys.checked = localStorage.getItem("keys") !== "off";
useKeys.addEventListener("change", () => localStorage.setItem("keys", useKeys.checked ? "on" : "off"));

function press(element) {
  if (element.matches(FIELDS)) return element.focus();
  element.click();
  if (element.matches("details[open] > summary")) {
    const field = element.parentElement.querySelector("textarea, select, input:not([type=hidden])");
    field?.focus();
    if (field?.matches("textarea")) field.setSelectionRange(field.value.length, field.value.length);
  }
}

function leave() {
  const open = document.querySelector("details.reveal[open]");
  if (!open) return document.activeElement.blur();
  open.open = false;
  open.querySelector("summary").focus();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") return leave();
  if (event.target.matches(FIELDS)) {
    // A rule is one line, so Enter has no other use.
    if (event.key === "Enter" && !event.shiftKey && event.target.matches("textarea, select")) {
      event.preventDefault();
      event.target.form?.requestSubmit();
    }
    return;
  }
  if (!useKeys.checked || isSending || event.key.length > 1) return;
  if (event.key !== "?" && document.querySelector(":popover-open")) return;
  const key = prefix + event.key.toLowerCase();
  prefix = key === "g" ? "g " : "";
  const named = (name) => document.querySelector(`[data-key="${CSS.escape(name)}"]`);
  const target = named(key) ?? (key === "/" && (document.querySelector("input[type=search]") ?? named("g s")));
  // A key that is held down may move, but must not decide on what has not been read.
  if (!target || (event.repeat && !target.matches("a"))) return;
  event.preventDefault();
  press(target);
});

document.addEventListener("pointerdown", (event) => {
  const open = document.querySelector(".actions details.reveal[open]");
  if (open && !open.contains(event.target)) open.open = false;
});

document.addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (isSending) return event.preventDefault();
  isSending = true;
  event.target.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => { isSending = false; });

document.querySelector("[data-dismiss]")?.addEventListener("click", (event) => {
  event.preventDefault();
  event.target.closest(".notice").hidden = true;
});

// A screen reader announces what changes in a live region, and not what it was loaded with.
const said = document.querySelector(".notice p");
if (said) setTimeout(() => said.replaceWith(said.cloneNode(true)), 200);

// Only where the list scrolls by itself: on a phone it stands below the item.
const queue = document.querySelector(".queue");
if (queue?.scrollHeight > queue?.clientHeight) {
  queue.querySelector("[aria-current]").scrollIntoView({ block: "nearest" });
}

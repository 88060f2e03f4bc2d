// Shows a running harvest's progress, and loads the page again when it has ended.
"use strict";

async function follow(shown) {
  const region = document.getElementById("progress");
  const answer = await fetch("/harvest/progress").catch(() => null);
  if (!answer) return region.replaceChildren("Rowen has stopped. Run `rowen ui` to start it again.");
  if (answer.status !== 200) return location.reload();
  const latest = await answer.text();
  // Only news, or a screen reader would say the same every second.
  if (latest !== shown) {
    region.replaceChildren(...new DOMParser().parseFromString(latest, "text/html").body.children);
  }
  setTimeout(follow, 700, latest);
}

follow();

// The forms work without this. It adds the keys, and sends a form without leaving the page.
"use strict";

// The second half of a double click must not answer the next question, which is in the same place.
const PAUSE_MS = 400;
const SYNONYMS = { ArrowLeft: "1", ArrowRight: "2", "3": "=", U: "u" };
const page = () => document.getElementById("page");
const isBusy = () => page().ariaBusy === "true";

async function send(form, submitter) {
  const pause = new Promise((done) => setTimeout(done, PAUSE_MS));
  const body = new URLSearchParams(new FormData(form, submitter));
  page().ariaBusy = "true";
  try {
    const response = await fetch(location.href, { method: "POST", body });
    const next = new DOMParser().parseFromString(await response.text(), "text/html");
    next.getElementById("page").ariaBusy = "true";
    page().replaceWith(next.getElementById("page"));
    history.replaceState(null, "", response.url);
    showUse();
    page().querySelector("h1").focus({ preventScroll: true });
  } catch {
    document.getElementById("offline").hidden = false;
  }
  scrollTo(0, 0);
  await pause;
  page().ariaBusy = "false";
}

// How much of each of a knapsack's capacities the ticked items take.
function showUse() {
  const line = document.getElementById("used");
  if (!line) return;
  const ticked = [...document.querySelectorAll("[data-uses]:checked")];
  line.querySelectorAll("[data-size]").forEach((part, k) => {
    const total = ticked.reduce((sum, box) => sum + JSON.parse(box.dataset.uses)[k], 0);
    part.querySelector("b").textContent = total.toLocaleString("en", { maximumSignificantDigits: 9 });
    part.classList.toggle("over", total - part.dataset.size > 1e-9 * Math.abs(total));
  });
  line.hidden = false;
}

addEventListener("submit", (event) => {
  event.preventDefault();
  if (!isBusy()) send(event.target, event.submitter);
});
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});
addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, select, textarea, .scroll");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = CSS.escape(SYNONYMS[event.key] ?? event.key);
  document.querySelector(`[aria-keyshortcuts="${key}"]`)?.click();
});
addEventListener("change", showUse);
addEventListener("pageshow", (event) => (event.persisted ? location.reload() : showUse()));

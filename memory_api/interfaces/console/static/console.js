// Every page works without this script. It only adds comforts.
"use strict";

// Show that a form is on its way, and keep it from being sent twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if ("download" in form.dataset) return; // The page stays, so nothing would end the wait.
  if (event.submitter?.formMethod === "dialog") return; // Sends nothing.
  if (form.ariaBusy === "true") return event.preventDefault();
  form.ariaBusy = "true";
  event.submitter?.classList.add("busy");
});

function stopWaiting() {
  for (const form of document.querySelectorAll("form[aria-busy]")) form.ariaBusy = null;
  for (const button of document.querySelectorAll(".busy")) button.classList.remove("busy");
}
window.addEventListener("pageshow", stopWaiting);
window.addEventListener("keydown", (event) => event.key === "Escape" && stopWaiting());

// <input type="checkbox" data-selects="NAME" hidden> ticks every box of that name in its form.
for (const all of document.querySelectorAll("[data-selects]")) {
  all.hidden = false;
  all.addEventListener("change", () => {
    for (const box of all.form.elements) {
      if (box.name === all.dataset.selects) box.checked = all.checked;
    }
  });
}

// A wide graph scrolls sideways, so start at the record that the page is about.
for (const graph of document.querySelectorAll(".graph")) {
  const own = graph.querySelector("[aria-current] rect").getBoundingClientRect();
  const frame = graph.getBoundingClientRect();
  graph.scrollLeft = own.left - frame.left - (frame.width - own.width) / 2;
}

// On a narrow screen the navigation scrolls sideways, so bring the current page into view.
const current = document.querySelector("header nav [aria-current]");
if (current) {
  const list = current.closest("nav");
  list.scrollLeft = current.offsetLeft - list.offsetLeft - list.clientWidth / 3;
}

// So that a user's dates are in their time zone. A browser that hides its own says UTC.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone && zone !== "UTC" && !location.pathname.startsWith("/console/admin")) {
  const cookie = `memsteward_browser_zone=${encodeURIComponent(zone)}; SameSite=Lax`;
  const isSecure = location.protocol === "https:";
  document.cookie = isSecure ? `__Host-${cookie}; Path=/; Secure` : `${cookie}; Path=/console`;
}

for (const button of document.querySelectorAll("[data-prints]")) {
  button.hidden = false;
  button.addEventListener("click", () => window.print());
}

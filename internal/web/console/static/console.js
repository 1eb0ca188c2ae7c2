// Every page works without this file. It only adds comfort.
"use strict";

// Pages come with times in UTC.
const two = (n) => String(n).padStart(2, "0");
function showLocalTimes() {
  for (const element of document.querySelectorAll("time[datetime]")) {
    const t = new Date(element.dateTime);
    const day = `${t.getFullYear()}-${two(t.getMonth() + 1)}-${two(t.getDate())}`;
    const local = `${day} ${two(t.getHours())}:${two(t.getMinutes())}:${two(t.getSeconds())}`;
    element.textContent = local.slice(0, element.textContent.length);
  }
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  // A day that is searched for is one of the zone in which the times are shown.
  document.querySelectorAll("input[name=zone]").forEach((field) => { field.value = zone; });
  document.getElementById("zone").textContent = zone;
}
showLocalTimes();

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) {
    return;
  }
  const find = document.getElementById("find");
  if (find && event.key === "/") {
    event.preventDefault();
    find.focus();
  }
  // A key that is held down must not decide pairs that nobody has seen.
  if (/^[a-z]$/i.test(event.key) && !event.repeat && !document.querySelector("form[aria-busy]")) {
    document.querySelector(`button[aria-keyshortcuts=${event.key.toLowerCase()}]`)?.click();
  }
});

// The server does a repeated request only once. This shows that the first is on its way.
document.addEventListener("submit", (event) => {
  if (event.target.method === "post") {
    event.target.setAttribute("aria-busy", "true");
  }
});
window.addEventListener("pageshow", () => {
  document.querySelectorAll("form[aria-busy]").forEach((form) => form.removeAttribute("aria-busy"));
});

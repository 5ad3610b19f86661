// Keeps the countdowns running, by the exporter's clock, and the page fresh.
"use strict";

const skew = Number(document.documentElement.dataset.now) - Date.now();

function span(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  const parts = [[seconds / 86400, "d"], [(seconds / 3600) % 24, "h"], [(seconds / 60) % 60, "m"], [seconds % 60, "s"]];
  const largest = parts.findIndex(([count]) => count >= 1);
  const shown = largest < 0 ? [] : parts.slice(largest, largest + 2).filter(([count]) => count >= 1);
  return shown.map(([count, unit]) => Math.floor(count) + unit).join(" ") || "0s";
}

function tick() {
  for (const time of document.querySelectorAll("time[data-at]")) {
    const left = Number(time.dataset.at) - Date.now() - skew;
    time.textContent = left > 0 ? `in ${span(left)}` : `${span(-left)} ago`;
  }
}

setInterval(tick, 1000);
setInterval(() => {
  const isBusy = document.activeElement instanceof HTMLInputElement || !getSelection().isCollapsed;
  if (!isBusy && !document.hidden) location.reload();
}, 15000);

// Keeps a page fresh in place, and adds what HTML cannot do. The server draws everything.
"use strict";

const PATIENCE = 8000;

// Time

let skew = 0;
/** When the exporter last answered, by its own clock. */
let heardAt = 0;
const now = () => Date.now() + skew;
const utc = (at) => `${new Date(at).toISOString().slice(0, 19)}Z`;
const absolute = (at) => utc(at).replace("T", " ").replace("Z", " UTC");

function relative(at) {
  const seconds = Math.floor(Math.abs(at - now()) / 1000);
  const parts = [[seconds / 86400, "d"], [(seconds / 3600) % 24, "h"], [(seconds / 60) % 60, "m"], [seconds % 60, "s"]];
  const largest = parts.findIndex(([count]) => count >= 1);
  const shown = largest < 0 ? [] : parts.slice(largest, largest + 2).filter(([count]) => count >= 1);
  const span = shown.map(([count, unit]) => Math.floor(count) + unit).join(" ") || "0s";
  return at > now() ? `in ${span}` : `${span} ago`;
}

/** Text under a selection stays as it is, until the selection ends. */
function setText(node, text) {
  const selection = getSelection();
  if (node.data !== text && (selection.isCollapsed || !selection.containsNode(node, true))) node.data = text;
}

function tick(root = document) {
  for (const time of root.querySelectorAll("time[data-at]")) setText(time.firstChild, relative(Number(time.dataset.at)));
}

/** Fills in what only the browser knows: its zone, and the address under which it reaches us. */
function localise(page) {
  heardAt = Number(page.body.dataset.now);
  skew = heardAt - Date.now();
  const url = new URL(".", location).href.replace(/\/\/[^/]*@/, "//").replace(/\/$/, "");
  const word = /^[\w.:/-]+$/.test(url) ? url : `'${url.replaceAll("'", "'\\''")}'`;
  for (const place of page.querySelectorAll(".url")) place.textContent = word;
  for (const time of page.querySelectorAll("time")) {
    time.title = new Date(time.dateTime).toLocaleString(undefined, { timeZoneName: "short" });
  }
  tick(page);
}

// Updating in place

const keyOf = (node) => `${node.nodeName} ${node.id || node.dataset?.key || ""}`;

/** Makes `old` look like `fresh` with the least change, so that focus, scroll and selection stay. */
function morph(old, fresh) {
  if (old instanceof CharacterData) return setText(old, fresh.data);
  if (old.hasAttribute("data-keep")) return;
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
  for (const unused of [...spare.values()].flat()) unused.remove();
  // A node that is moved loses focus and selection, so the others move around it.
  const precious = (node) => node.contains(document.activeElement) || node.contains(getSelection().anchorNode);
  let next = old.firstChild;
  for (const [known, child] of pairs) {
    if (known && (known === next || precious(known))) next = known.nextSibling;
    else old.insertBefore(known ?? child, next);
    if (known) morph(known, child);
  }
}

/** Says that the exporter is silent, or with no cause that it is back. */
function alarm(cause) {
  const banner = document.getElementById("silence");
  const text = cause ? `${cause} This page is as of ${absolute(heardAt)}, and keeps trying.` : "";
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = !cause;
}

let latest = 0;
let timer;

async function refresh() {
  const turn = ++latest;
  clearTimeout(timer);
  let page, cause;
  try {
    const answer = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(PATIENCE) });
    page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!page.body.dataset.now) cause = `Something answers with status ${answer.status} in the exporter's place.`;
  } catch (error) {
    cause = error.name === "TimeoutError" ? "The exporter does not answer in time." : "The exporter cannot be reached.";
  }
  if (turn !== latest) return;
  alarm(cause);
  if (!cause) {
    localise(page);
    document.title = page.title;
    morph(document.body, page.body);
  }
  schedule();
}

function schedule() {
  timer = setTimeout(() => document.hidden || refresh(), Number(document.body.dataset.refresh));
}

/** Another view of this page. */
async function show(address) {
  history.pushState(null, "", address);
  await reread();
  if (location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

async function reread() {
  await refresh();
  for (const form of document.querySelectorAll("form:not([data-post])")) form.reset();
}

const isHere = (address) => address.pathname === location.pathname;

// Copying and acknowledging

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  getSelection().selectAllChildren(code);
  // Plain HTTP has no clipboard API.
  const isCopied = navigator.clipboard
    ? await navigator.clipboard.writeText(code.textContent).then(() => true, () => false)
    : document.execCommand("copy");
  if (isCopied) getSelection().removeAllRanges();
  button.dataset.keep = "";
  button.firstChild.textContent = isCopied ? "Copied" : "Selected";
  say(isCopied ? "Copied." : "It is selected, for you to copy.");
  setTimeout(() => (button.firstChild.textContent = "Copy"), 2000);
}

function say(text) {
  document.getElementById("said").textContent = text;
}

async function post(form) {
  const select = JSON.parse(form.dataset.select);
  const { reason, seconds } = Object.fromEntries(new FormData(form));
  let body = select;
  if (seconds === "retired") body = { select: { cluster: select.cluster, groups: select.groups }, reason, cover: "retired" };
  else if (seconds) body = { select, reason, for_seconds: Number(seconds) };
  const output = form.querySelector("output");
  output.value = "Sending…";
  try {
    // Relative to an address with a password in it, the browser would refuse this.
    const address = location.pathname.replace(/[^/]*$/, form.dataset.post);
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const answer = await fetch(location.origin + address, { ...request, signal: AbortSignal.timeout(2 * PATIENCE) });
    const receipt = await answer.json();
    if (!answer.ok) return void (output.value = `Refused: ${receipt.error}.`);
    output.value = receipt.in_force ? "Done." : "Taken. It counts from the next poll.";
    say(output.value);
    await refresh();
    if (!form.isConnected) document.getElementById("main").focus({ preventScroll: true });
  } catch {
    output.value = "The exporter gave no answer, so it may not have been taken.";
  }
}

// Charts

/** Puts the cursor on the point that `pick` finds in a list of [time, start, commit, end]. */
function point(plot, pick) {
  const points = JSON.parse(plot.dataset.points);
  const cursor = plot.querySelector(".cursor");
  const current = points.findLastIndex(([at]) => at <= Number(cursor.dataset.at ?? Infinity));
  const [at, start, commit, end] = points[Math.max(0, Math.min(points.length - 1, pick(points, current)))];
  const across = `${(100 * (at - plot.dataset.from)) / (plot.dataset.to - plot.dataset.from)}%`;
  for (const [name, value] of [["x1", across], ["x2", across], ["visibility", "visible"], ["data-at", at]]) {
    cursor.setAttribute(name, value);
  }
  const values = Object.entries({ commit, lag: end === null ? null : Math.max(0, end - commit), start, end });
  const texts = values.map(([name, value]) => `${name} ${value?.toLocaleString("en") ?? "unknown"}`);
  plot.querySelector(".readout").value = [absolute(at), ...texts].join(" · ");
  return at;
}

function pointAt(plot, event) {
  const { left, width } = plot.getBoundingClientRect();
  const time = Number(plot.dataset.from) + ((event.clientX - left) / width) * (plot.dataset.to - plot.dataset.from);
  return point(plot, (points) => points.findLastIndex(([at]) => at <= time));
}

function choose(plot, at) {
  const address = new URL(plot.dataset.choose, location);
  // A time means the last sample before it, so it is rounded up.
  address.searchParams.set("at", utc(Math.min(Math.ceil(at / 1000) * 1000, now())));
  show(address);
}

const STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

// Events

document.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const [link, button, plot] = ["a[href]", ".copy", ".plot"].map((selector) => event.target.closest(selector));
  if (button) copy(button);
  else if (plot) choose(plot, pointAt(plot, event));
  else if (link && isHere(link) && !link.getAttribute("href").startsWith("#")) {
    event.preventDefault();
    show(link.href);
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  const address = new URL(form.getAttribute("action") ?? "", location);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
  if (!form.dataset.post && !isHere(address)) return;
  event.preventDefault();
  if (form.dataset.post) post(form);
  else show(address);
});

document.addEventListener("pointermove", (event) => {
  const plot = event.target.closest?.(".plot");
  if (plot) pointAt(plot, event);
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches(".plot") && key in STEPS) point(target, (_, current) => current + STEPS[key]);
  else if (target.matches(".plot") && key === "Enter") choose(target, point(target, (_, current) => current));
  else if (target.matches(".tick") && key === " ") target.click();
  else if (key === "/" && !target.matches("input, select")) document.getElementById("search").focus();
  else return;
  event.preventDefault();
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("popstate", reread);

document.documentElement.classList.add("scripted");
localise(document);
setInterval(tick, 1000);
schedule();

// The keyboard, selection and live refresh. Every page works without this file, as plain links and forms.

import { recallAll, retarget } from "./drafts.js";

const REFRESH_MS = 10_000;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector, within = document) => within.querySelector(selector);

async function load(address) {
  const response = await fetch(address, { redirect: "error" });
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Selection

const boxes = () => all("[data-row] input[type=checkbox]");
const chosen = () => boxes().filter((box) => box.checked);

function showSelection() {
  if (!one("#chosen")) return;
  one("#chosen").textContent = `${chosen().length} selected`;
  retarget(one("#bulk textarea"), chosen().map((box) => box.value));
  const every = one("#every");
  if (!every) return;
  every.checked = chosen().length > 0 && chosen().length === boxes().length;
  every.indeterminate = chosen().length > 0 && !every.checked;
}

addEventListener("change", ({ target }) => {
  if (target.id === "every") for (const box of boxes()) box.checked = target.checked;
  if (target.matches("[data-submit] select")) target.form.requestSubmit();
  showSelection();
});
addEventListener("pageshow", showSelection);

addEventListener("click", ({ target }) => {
  if (target.closest("[data-help]")) one("#help").showModal();
});

// The keyboard

const rows = () => all("[data-row]");
const currentRow = () => document.activeElement.closest("[data-row]");
const focusRow = (row) => row && one("a", row).focus();

function move(by) {
  const at = rows().indexOf(currentRow());
  focusRow(rows()[at < 0 ? 0 : at + by]);
}

function select() {
  if (currentRow()) one("input[type=checkbox]", currentRow())?.click();
}

function press(control) {
  // A verdict in the queue applies to the selection, or else to the row in focus.
  if (control.closest("#bulk") && !chosen().length) select();
  if (control.closest("#bulk") && !chosen().length) return;
  if (control.matches("input, textarea")) control.focus();
  else control.click();
}

addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (event.key === "Escape" && typing) event.target.blur();
  if (typing || event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]")) return;
  const control = all("[data-key]").find((found) => found.dataset.key === event.key);
  const moves = { j: () => move(1), k: () => move(-1), x: select };
  if (!control && !moves[event.key]) return;
  event.preventDefault();
  // A key that is held down must not decide one alert after another.
  if (!control) moves[event.key]();
  else if (!event.repeat) press(control);
});

// After a verdict, the focus goes to the nearest of the same alerts that is still there.
addEventListener("submit", ({ target, submitter }) => {
  if (submitter?.dataset.busy) submitter.textContent = submitter.dataset.busy;
  if (target.id !== "queue") return;
  const [order, at] = [boxes().map((box) => box.value), boxes().findIndex((box) => box.checked)];
  sessionStorage.place = JSON.stringify([...order.slice(at), ...order.slice(0, at).reverse()]);
});
const shown = new Map(rows().map((row) => [row.dataset.row, row]));
focusRow(shown.get(JSON.parse(sessionStorage.place ?? "[]").find((name) => shown.has(name))));
delete sessionStorage.place;

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = all("details:not([open])");
  for (const part of folded) part.open = true;
  addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)), { once: true });
});

// Slow work is asked for again until it is done. Each request waits a while for it.
one("form[data-repeat]")?.requestSubmit();

// Live refresh

let served = all("[data-live]").map((part) => part.dataset.live).join();

async function refresh() {
  const page = await load(location.href);
  const parts = all("[data-live]", page);
  const version = parts.map((part) => part.dataset.live).join();
  if (version === served) return;
  served = version;

  const known = new Set(rows().map((row) => row.dataset.row));
  // An alert that has changed is no longer selected.
  const identity = (box) => `${box.value} ${box.dataset.revision}`;
  const selected = new Set(chosen().map(identity));
  const focused = currentRow()?.dataset.row;
  for (const part of parts) document.getElementById(part.id).replaceWith(part);
  document.title = page.title;
  for (const box of boxes()) box.checked = selected.has(identity(box));
  const fresh = rows().filter((row) => !known.has(row.dataset.row));
  for (const row of fresh) row.classList.add("fresh");
  focusRow(rows().find((row) => row.dataset.row === focused));
  one("#news").textContent = fresh.length ? `${fresh.length} new in the queue` : "";
  showSelection();
}

async function keepFresh() {
  if (document.hidden) return;
  one("#stale").hidden = await refresh().then(() => true, () => false);
}

if (served) {
  setInterval(keepFresh, REFRESH_MS);
  document.addEventListener("visibilitychange", keepFresh);
}

// A link to a slow part of the page is replaced by that part. If it fails, the link remains.

const here = new URL(location);
here.searchParams.delete("done");
for (const link of all("a[data-include]")) {
  const part = one("[data-included]", await load(link.href));
  for (const back of all("[name=back]", part)) back.value = here.pathname + here.search;
  link.replaceWith(part);
  recallAll(part);
}

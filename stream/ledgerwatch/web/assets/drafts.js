// Typed text is kept in this browser, with the item that it is about, until the server has saved it.
//
// Every textarea of a posted form takes part. Its item is told by the form's address and hidden fields, or
// by `data-draft`, which may name several items.

const KEPT_MS = 7 * 24 * 3600 * 1000;
const PREFIX = "draft ";
const PASSING = ["version", "seen", "back", "onward"];
const person = document.body.dataset.person;

const isKept = (box) => box.matches("form[method=post]:not([data-again]) textarea");

function keysOf(box) {
  const hidden = [...box.form.querySelectorAll("input[type=hidden]")].filter(({ name }) => !PASSING.includes(name));
  const place = [box.form.getAttribute("action"), box.name, ...hidden.map(({ name, value }) => `${name}=${value}`)];
  const items = box.dataset.draft?.split(" ").filter(Boolean) ?? [JSON.stringify(place)];
  return items.map((item) => `${PREFIX}${person} ${item}`);
}

const read = (key) => JSON.parse(localStorage.getItem(key));
const everyKey = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));

function keep(box) {
  for (const key of keysOf(box)) {
    if (box.value === box.defaultValue) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify({ text: box.value, at: Date.now() }));
  }
}

/** Shows the draft of whatever the box is now about. One that was written for only some of several is not. */
export function recall(box) {
  const texts = new Set(keysOf(box).map((key) => read(key)?.text));
  const [text] = texts.size === 1 ? texts : [];
  box.value = text ?? box.defaultValue;
  if (text !== undefined) box.closest("details")?.setAttribute("open", "");
}

export function recallAll(within) {
  for (const box of within.querySelectorAll("textarea")) if (isKept(box)) recall(box);
}

/** The selection that the box is about has changed. Its text follows only while the selection grows. */
export function retarget(box, items) {
  const before = box.dataset.draft.split(" ").filter(Boolean);
  const grew = before.length > 0 && before.every((item) => items.includes(item));
  box.dataset.draft = items.join(" ");
  if (!grew || !box.value) recall(box);
}

addEventListener("input", ({ target }) => isKept(target) && keep(target));

addEventListener("submit", ({ target }) => {
  if (target.matches("[action='/sign-out']")) {
    for (const key of everyKey()) if (key.startsWith(`${PREFIX}${person} `)) localStorage.removeItem(key);
  }
  if (target.matches("[data-again]")) return;
  const sent = [...target.querySelectorAll("textarea")].filter(isKept);
  for (const box of sent) keep(box);
  sessionStorage.sent = JSON.stringify(sent.flatMap(keysOf));
});

if (document.querySelector("[data-saved]")) {
  for (const key of JSON.parse(sessionStorage.sent ?? "[]")) localStorage.removeItem(key);
}
if (!document.querySelector("[data-again]")) delete sessionStorage.sent;
for (const key of everyKey()) if (read(key).at < Date.now() - KEPT_MS) localStorage.removeItem(key);
recallAll(document);

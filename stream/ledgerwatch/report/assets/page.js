// Tabs, filters, paging and export.

const PAGE = 20;
const find = (selector) => document.querySelector(selector);
const characters = atob(find("#data").textContent);
const packed = new Uint8Array(characters.length);
for (let at = 0; at < packed.length; at++) packed[at] = characters.charCodeAt(at);
const data = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();

const pageWidth = Math.max(340, find("main").clientWidth - 46);
const draw = (subject) => accountChart(subject, data.events, innerWidth > 820 ? Math.round(pageWidth * 0.57) : pageWidth);

// Only a page of cards is drawn at a time, so a long list costs no more than a short one.
function list(panel, items, toCard, empty) {
  const [cards, more] = [find(`${panel} .cards`), find(`${panel} .more`)];
  cards.replaceChildren(...(items.length || !empty ? [] : [html("p", { class: "empty" }, empty)]));
  let shown = 0;
  more.onclick = () => {
    cards.append(...items.slice(shown, (shown += PAGE)).map(toCard));
    more.hidden = shown >= items.length;
  };
  more.onclick();
}

const form = find("#filters");
const alerts = data.findings.flatMap(({ incident, alerts }) =>
  alerts.map((alert) => Object.assign(alert, { incident: incident?.incident, month: alert.start.slice(0, 7) })),
);
const FILTERS = ["severity", "direction", "month", "owner", "currency"];
for (const name of FILTERS) {
  const values = [...new Set(alerts.map((alert) => alert[name]))].filter(Boolean).sort();
  const text = (value) => (name === "month" ? monthName.format(Date.parse(value)) : value);
  form[name].append(...values.map((value) => html("option", { value }, text(value))));
  form[name].hidden = values.length < 2;
}

const searchable = (alert) =>
  (alert.searchable ??= [alert.account, alert.currency, alert.owner, alert.summary, alert.start, alert.alert, alert.incident]
    .concat(alert.events, alert.largest.map(({ id }) => id)).join("\n").toLowerCase());

const compare = (a, b) => (a > b) - (a < b);
let chosen = alerts;

function refresh() {
  const words = form.text.value.toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = FILTERS.map((name) => [name, form[name].value]).filter(([, value]) => value);
  const order = form.order.value;
  const grouped = !words.length && !wanted.length && !order;
  chosen = alerts.filter(
    (alert) => wanted.every(([name, value]) => alert[name] === value) && words.every((word) => searchable(alert).includes(word)),
  );
  if (order) chosen.sort((a, b) => compare(b[order], a[order]));
  else if (!grouped) chosen.sort((a, b) => compare(a.currency ?? "", b.currency ?? "") || b.stake - a.stake);

  const showAlerts = ({ incident }) => () => {
    form.text.value = incident;
    refresh();
    form.scrollIntoView({ block: "nearest" });
  };
  const toCard = (item) =>
    !grouped ? alertCard(item, draw)
    : item.incident ? incidentCard(item, draw, showAlerts(item.incident))
    : alertCard(item.alerts[0], draw);
  list("#review", grouped ? data.findings : chosen, toCard, grouped ? "Nothing needs review." : "No alert matches.");
  find("#shown").textContent = `${grouped ? "" : `${count(chosen.length)} of `}${some(alerts.length, "alert")}`;
  find("#clear").hidden = grouped;
}

function exportCsv() {
  const columns = ["account", "currency", "start", "end", "severity", "direction", "stake", "actual", "expected", "lower", "upper"]
    .concat("events", "owner", "summary", "alert", "incident")
    .filter((name) => name !== "currency" || alerts.some((alert) => alert.currency));
  const rows = chosen.map((alert) => columns.map((name) => (name === "events" ? alert.events.join("; ") : alert[name])));
  // The byte-order mark tells Excel that the text is UTF-8.
  const file = new Blob(["\ufeff", ...[columns, ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`)], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: "alerts.csv" }).click();
}

form.addEventListener("input", refresh);
form.addEventListener("submit", (event) => event.preventDefault());
find("#export").addEventListener("click", exportCsv);
find("#clear").addEventListener("click", () => {
  form.reset();
  refresh();
});
const tabs = document.querySelectorAll("[role=tab]");
for (const clicked of tabs) {
  clicked.addEventListener("click", () => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === clicked);
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== clicked;
    }
  });
}
for (const total of document.querySelectorAll("[data-amount]")) {
  total.title = total.textContent;
  total.textContent = inCurrency(compact(total.dataset.amount), total.dataset.currency);
}
if (data.daily.length) find("#timeline").append(timeline(data, pageWidth));
list("#quiet", data.quiet, (event) => quietCard(event, draw));
refresh();

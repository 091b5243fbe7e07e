// The report's data, unpacked, and the charts that are cut from it.

const { html, sided, exact, rounded, longDate, monthName } = customElements.get("day-chart").parts;
const DAY = 86_400_000;
const [DAYS_BEFORE, DAYS_AFTER] = [28, 10];

const find = (selector) => document.querySelector(selector);
const count = new Intl.NumberFormat("en-US").format;
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const money = (amount, currency) => `${rounded(amount)} ${currency ?? ""}`.trim();
const [exactly, about] = [sided(exact, true), sided(rounded, true)];
const capital = (word) => word[0].toUpperCase() + word.slice(1);
const daysBetween = (first, last) => (Date.parse(last) - Date.parse(first)) / DAY;
const dayAfter = (date, days) => new Date(Date.parse(date) + days * DAY).toISOString().slice(0, 10);
const link = (place, ...children) => html("a", { href: `#${new URLSearchParams(place)}` }, ...children);

const characters = atob(find("#data").textContent);
const packed = new Uint8Array(characters.length);
for (let at = 0; at < packed.length; at++) packed[at] = characters.charCodeAt(at);
const data = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();

const names = new Map(Object.entries(data.names));
const keyOf = ({ account, currency, entity }) => `${account}\n${currency ?? ""}\n${entity ?? ""}`;
const allSeries = data.series.map(([account, currency, entity, stretches, closing]) => ({ account, currency, entity, stretches, closing, alerts: [] }));
const seriesByKey = new Map(allSeries.map((series) => [keyOf(series), series]));
const accountsOf = (alert) => alert.accounts ?? [alert.account];
const alerts = data.findings.flatMap(({ incident, alerts }) => alerts.map((alert) => Object.assign(alert, { incident })));
for (const alert of alerts) {
  for (const account of accountsOf(alert)) seriesByKey.get(keyOf({ ...alert, account }))?.alerts.push(alert);
}

function accountName({ account, currency, entity }) {
  const name = names.get(account);
  const code = [name && !account.includes(name) && account, entity, currency].filter(Boolean).join(" · ");
  return html("span", {}, name && !account.includes(name) ? name : account, code && html("span", { class: "code" }, ` ${code}`));
}

// One row for each day, as <day-chart> takes them.
function rowsOf(stretch) {
  const [actuals, ...others] = JSON.parse(stretch.columns);
  // A float holds 15 digits faithfully, and any more are noise.
  return actuals.map((actual, at) => (actual === null ? null : [Number(actual.toPrecision(15)), ...others.map((column) => column[at])]));
}

const absent = (why) => html("p", { class: "absent" }, why);

// The whole stretch, or the days around those of `focus`.
function chart({ account }, stretch, focus) {
  const rows = rowsOf(stretch);
  const [start, end] = focus ? [focus.start, focus.end].map((date) => daysBetween(stretch.start, date)) : [];
  const begun = rows.findIndex(Boolean);
  const from = Math.max(0, focus ? Math.max(start - DAYS_BEFORE, Math.min(begun, start)) : begun);
  const days = rows.slice(from, focus && end + DAYS_AFTER + 1);
  if (!days.some(Boolean)) return absent("The account has no totals for these days.");
  // As in a clearing account, whose debits and credits cancel.
  const flat = days.every((row) => !row || [row[0], ...row.slice(3)].every((amount) => !amount));
  if (flat) return absent("Each day’s total was 0 around these dates, so there is nothing to chart.");
  const first = dayAfter(stretch.start, from);
  const events = stretch.events
    .map((at) => data.events[at])
    .map(([name, ...edges]) => [name, ...edges.map((date) => daysBetween(first, date))])
    .filter(([, begins, ends]) => ends >= 0 && begins < days.length);
  const label = `${account}: actual and expected amounts`;
  const drawn = { label, first, days, reasons: data.reasons, events, focus: focus && [start - from, end - from] };
  return html("day-chart", { "data-chart": JSON.stringify(drawn) });
}

// `subject` has an account, a currency, a start and an end.
function chartAround(subject) {
  const stretch = seriesByKey.get(keyOf(subject))?.stretches.find(({ start, end }) => start <= subject.end && subject.start <= end);
  return stretch ? chart(subject, stretch, subject) : absent("This report does not hold these days.");
}

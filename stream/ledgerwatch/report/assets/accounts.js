// Any account, alerting or not: its chart and days, and its row in the list of all.

const SHEETS_SHOWN = 3;
const MATCHES_SHOWN = 12;

const isWhole = (series) => series.stretches[0]?.whole;
const numberCell = (name, text) => html("td", { class: "number", "data-name": name }, text);

function reviewedDays(stretch) {
  const days = rowsOf(stretch).map((row, at) => {
    const [actual, flagged, reason, lower, expected, upper] = row ?? [];
    return { date: dayAfter(stretch.start, at), actual, flagged, reason: data.reasons[reason], lower, expected, upper };
  });
  return days.filter((day) => day.actual !== undefined && day.date >= data.first);
}

function dayRow({ date, actual, flagged, reason, lower, expected, upper }) {
  const judged = expected !== null;
  return html(
    "tr",
    { class: flagged ? "flagged" : "" },
    html("th", { scope: "row" }, longDate(Date.parse(date)).replace(",", "")),
    numberCell("Actual", exactly(actual)),
    numberCell("Expected", judged && about(expected)),
    numberCell("Band", judged && (upper <= 0 ? [upper, lower] : [lower, upper]).map(about).join(" to ")),
    html("td", { class: "soft" }, flagged && pill("major", "Flagged"), ` ${reason}`),
  );
}

function accountSheet(series) {
  const sheet = (...children) => html("section", { class: "sheet account" }, html("h2", {}, accountName(series)), ...children);
  if (!isWhole(series)) {
    const why = "So that this report can be mailed, it leaves out the days of this account. “ledgerwatch explain” and the review app have them, as has a backtest’s days.csv.";
    return sheet(absent(why));
  }
  const [stretch] = series.stretches;
  const days = reviewedDays(stretch).reverse();
  if (!days.length) return sheet(chart(series, stretch));
  const titles = ["Day", "Actual", "Expected", "Band", "Why"].map((title, at) => html("th", { class: at % 4 ? "number" : "" }, title));
  const table = html("table", { class: "stacked" }, html("thead", {}, html("tr", {}, ...titles)), html("tbody", {}, ...days.map(dayRow)));
  const summary = html("summary", {}, `Day by day: ${count(days.filter((day) => day.flagged).length)} of ${count(days.length)} flagged`);
  return sheet(chart(series, stretch), html("details", series.alerts.length ? {} : { open: "" }, summary, table));
}

// What stands above the alerts of a search: the accounts that it names, or a choice of those that it may mean.
function foundAccounts({ named, like }) {
  const meant = named.length ? named : like;
  if (!meant.length) return [];
  if (meant.length <= (named.length ? SHEETS_SHOWN : 1)) return meant.map(accountSheet);
  const links = meant.slice(0, MATCHES_SHOWN).map((series) => link({ account: series.account, currency: series.currency, entity: series.entity }, accountName(series)));
  const rest = meant.length > MATCHES_SHOWN && `and ${count(meant.length - MATCHES_SHOWN)} more`;
  return [html("p", { class: "sheet matches" }, html("span", { class: "soft" }, "Accounts:"), ...links, rest)];
}

function accountRow(series) {
  const days = reviewedDays(series.stretches[0]);
  const sum = (items, value) => items.reduce((total, item) => total + Number(value(item)), 0);
  const stake = sum(series.alerts, (alert) => (alert.account === series.account ? alert.stake : 0));
  const flagged = sum(days, (day) => day.flagged);
  return html(
    "tr",
    {},
    html("td", {}, accountLink(series)),
    html("td", { class: "number" }, series.alerts.length && count(series.alerts.length)),
    html("td", { class: "number wide" }, stake && rounded(stake)),
    html("td", { class: "number wide" }, flagged && count(flagged)),
    html("td", { class: "number" }, about(sum(days, (day) => day.actual) - series.closing)),
  );
}

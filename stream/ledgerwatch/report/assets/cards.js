// A card is a few lines of text beside a chart. `draw` makes the chart of an alert or a swing.

const MEMBERS_SHOWN = 5;
const pill = (text) => html("span", { class: `pill ${text}` }, text);
const figures = (pairs) =>
  html("dl", { class: "figures" }, ...pairs.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
const sums = (name, amounts, format) =>
  figures(Object.entries(amounts).map(([currency, amount]) => [name, inCurrency(format(amount), currency)]));

function card(plot, ...text) {
  return html("article", { class: "card" }, html("div", {}, ...text), plot);
}

function heading(subject, kinds, title) {
  const when = [period(subject), subject.open && "still open"].filter(Boolean);
  return [html("p", { class: "when" }, ...kinds.map(pill), when.join(" · ")), html("h3", {}, title)];
}

// The heading already names the account.
function withoutSubject({ account, currency, summary }) {
  const subject = `${account}${currency ? ` (${currency})` : ""} was `;
  return summary.startsWith(subject) ? summary.slice(subject.length) : summary;
}

function alertCard(alert, draw) {
  const money = (amount) => inCurrency(exact(amount), alert.currency);
  const detail = (text) => text && html("p", { class: "detail" }, text);
  const lines = !alert.count ? "Nothing was posted" : `${some(alert.count, "line")}: debits ${exact(alert.debits)}, credits ${exact(alert.credits)}`;
  const largest = alert.largest.map(({ id, amount }) => html("p", {}, `${id || "A line without an id"}: ${money(amount)}`));
  return card(
    html("div", { class: "plot" }, draw(alert)),
    ...heading(alert, [alert.severity], alert.account),
    html("p", {}, withoutSubject(alert)),
    figures([["At stake", inCurrency(cents(alert.stake), alert.currency)], ["Actual", exact(alert.actual)], ["Expected", cents(alert.expected)]]),
    detail(alert.owner && `Owner: ${alert.owner}`),
    detail(alert.analogues && `A first-time event, forecast from ${alert.analogues.join(", ") || "no earlier one"}`),
    largest.length ? html("details", { class: "detail" }, html("summary", {}, lines), ...largest) : detail(lines),
  );
}

// A list of accounts, and a plot that shows whichever is chosen.
function members(subjects, amount, draw) {
  const plot = html("div", { class: "plot" });
  const buttons = subjects.slice(0, MEMBERS_SHOWN).map((subject) => {
    const click = ({ currentTarget }) => {
      for (const button of buttons) button.setAttribute("aria-pressed", button === currentTarget);
      plot.replaceChildren(draw(subject));
    };
    return html("button", { click }, html("span", {}, subject.account), html("span", {}, inCurrency(amount(subject), subject.currency)));
  });
  buttons[0]?.click();
  return [plot, html("div", { class: "members" }, ...buttons)];
}

function incidentCard({ incident, alerts }, draw, showAlerts) {
  const [plot, list] = members(alerts, ({ stake }) => cents(stake), draw);
  return card(
    plot,
    ...heading(incident, ["incident", incident.severity], `${some(incident.count, "alert")} together`),
    html("p", {}, incident.summary),
    sums("At stake", incident.stakes, cents),
    list,
    alerts.length && html("button", { class: "link", click: showAlerts }, `Show ${some(alerts.length, "alert")}`),
  );
}

function quietCard(event, draw) {
  const [plot, list] = members(event.swings, ({ amount }) => compact(amount), draw);
  return card(
    plot,
    ...heading(event, ["expected"], event.name),
    html("p", {}, `${some(event.days, "day")} in ${some(event.accounts, "account")} would have looked abnormal without the calendar.`),
    sums("Swing explained", event.amounts, compact),
    list,
  );
}

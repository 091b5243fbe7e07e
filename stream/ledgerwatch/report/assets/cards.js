// A card is a few lines of text beside a chart.

const MEMBERS_AT_ONCE = 100;
const ACCOUNTS_NAMED = 4;
const CAUSES_SHOWN = 3;

const pill = (kind, text = capital(kind)) => html("span", { class: `pill ${kind}` }, text);
const note = (...children) => html("p", { class: "note" }, ...children);
const card = (text, ...rest) => html("article", { class: "sheet card" }, html("div", {}, ...text), ...rest);
const when = (subject, ...before) =>
  html("p", { class: "when" }, ...before, html("span", {}, [subject.period, subject.open && "still open", subject.owner].filter(Boolean).join(" · ")));
const tiles = (pairs) =>
  html("dl", { class: "tiles" }, ...pairs.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
const sums = (name, amounts) => tiles(Object.entries(amounts).map(([currency, amount]) => [name, money(amount, currency)]));
const accountLink = (series) => link({ account: series.account, ...(series.entity && { entity: series.entity }) }, accountName(series));

function button(attributes, click, ...children) {
  return Object.assign(html("button", attributes, ...children), { onclick: click });
}

const advice = (subject) => subject.advice && html("p", { class: "advice" }, html("b", {}, "What to check. "), subject.advice);

function causes(alert) {
  const items = alert.causes.map((cause) => html("li", {}, cause));
  const rest = items.splice(CAUSES_SHOWN);
  const more = rest.length && html("details", {}, html("summary", { class: "note" }, counted(rest.length, "more cause")), html("ol", {}, ...rest));
  return items.length && html("div", { class: "causes" }, html("h4", {}, "Likeliest causes"), html("ol", {}, ...items), more);
}

function otherAccounts(alert) {
  const others = accountsOf(alert).filter((account) => account !== alert.account);
  const links = others.map((account) => accountLink({ account, entity: alert.entity }));
  if (others.length <= ACCOUNTS_NAMED) return others.length && note("Also in ", ...links.flatMap((one, at) => [at && " · ", one]));
  const summary = html("summary", {}, `Also in ${counted(others.length, "more account")}`);
  return html("details", { class: "note" }, summary, ...links.map((one) => html("p", {}, one)));
}

function lines({ count, debits, credits, largest }) {
  const text = count ? `${counted(count, "line")}: debits ${exact(debits)}, credits ${exact(credits)}` : "Nothing was posted";
  const each = largest.map(({ id, amount }) => html("p", {}, [id, exactly(amount)].filter(Boolean).join(": ")));
  return each.length ? html("details", { class: "note" }, html("summary", {}, text), ...each) : note(text);
}

function openItems({ open_items: items = [] }) {
  const each = items.map(({ date, amount, age, counterparty, reference, journal }) =>
    html("p", {}, [date, exactly(amount), `${counted(age, "day")} old`, counterparty, reference, journal].filter(Boolean).join(" · ")),
  );
  return each.length && html("details", { class: "note", open: "" }, html("summary", {}, "Open items, the oldest first"), ...each);
}

// Where its own account has nothing to chart, another that it covers may.
function alertChart(alert) {
  if (!alert.charted) return null;
  const own = chartAround(alert);
  for (const account of own.matches("day-chart") ? [] : accountsOf(alert)) {
    const other = chartAround({ ...alert, account });
    if (other.matches("day-chart")) return html("div", { class: "chosen" }, html("p", {}, "Also in ", accountLink({ account, entity: alert.entity })), other);
  }
  return own;
}

function alertCard(alert, charted) {
  const { incident } = alert;
  const check = data.checks[alert.check];
  const text = [
    when(alert, pill(alert.severity), pill("check", check.title)),
    html("h3", {}, link({ alert: alert.alert }, accountName(alert))),
    html("p", {}, alert.finding),
    incident && html("p", { class: "within" }, link({ incident: incident.incident }, "Part of an incident"), `: ${incident.summary}`),
    tiles([[alert.corrected ? "Was at stake" : "At stake", money(alert.stake, alert.currency)]]),
    advice(alert),
    ...alert.notes.map((text) => note(`${text}.`)),
    alert.why.length && note(`Why: ${alert.why.join("; ")}.`),
    openItems(alert),
    causes(alert),
    alert.caveats && note(alert.caveats),
    otherAccounts(alert),
    lines(alert),
    html("p", { class: "note onward" }, link({ account: alert.account }, "The account’s days and alerts")),
  ];
  return card(text, charted && alertChart(alert));
}

// A list of accounts, and a place that shows whichever is chosen.
function members(subjects, describe) {
  const [list, chosen] = [html("div", { class: "members" }), html("div", { class: "chosen" })];
  const member = (subject) => {
    const click = ({ currentTarget }) => {
      list.querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", false);
      currentTarget.setAttribute("aria-pressed", true);
      chosen.replaceChildren(...describe(subject).filter(Boolean));
    };
    return button({ "aria-pressed": false }, click, accountName(subject), html("span", { class: "number" }, rounded(subject.stake)));
  };
  let shown = 0;
  const extend = () => {
    const added = subjects.slice(shown, (shown += MEMBERS_AT_ONCE)).map(member);
    more.textContent = `Show more (${count(subjects.length - shown)} left)`;
    more.before(...added);
    more.hidden = shown >= subjects.length;
    added[0]?.focus();
  };
  const more = list.appendChild(button({ class: "plain" }, extend));
  extend();
  if (subjects.length) list.firstChild.click();
  return [list, chosen];
}

// Paper cannot be clicked, so there every member is written out.
function printedMembers(subjects, describe) {
  const row = (subject) =>
    html("tr", {}, html("td", {}, accountName(subject)), html("td", {}, ...describe(subject)), html("td", { class: "number" }, rounded(subject.stake)));
  const body = html("tbody", {});
  for (const subject of subjects) body.append(row(subject));
  return html("table", { class: "printed" }, body);
}

function incidentCard({ incident, alerts }, charted, printing) {
  const title = (alert) => html("p", {}, link({ alert: alert.alert }, accountName(alert)), ` ${alert.finding}`);
  const [list, chosen] = members(alerts, (alert) => (charted ? [title(alert), alertChart(alert), causes(alert)] : []));
  const text = [
    when({ ...incident, owner: incident.entity }, pill(incident.severity), pill("incident")),
    html("h3", {}, link({ incident: incident.incident }, `${counted(incident.count, "alert")} together`)),
    html("p", {}, incident.summary),
    sums("At stake", incident.stakes),
    advice(incident),
    list,
    alerts.length && html("p", { class: "note onward" }, link({ incident: incident.incident }, `Show ${counted(alerts.length, "alert")}`)),
  ];
  const described = (alert) => [`${alert.period}. ${alert.finding}`, ...alert.causes.map((cause) => note(cause))];
  return card(text, chosen, printing && printedMembers(alerts, described));
}

function quietCard(event, charted, printing) {
  const [list, chosen] = members(event.swings, (swing) => (charted ? [html("p", {}, accountLink(swing)), chartAround(swing)] : []));
  const text = [
    when(event, pill("normal", "Expected")),
    html("h3", {}, event.name),
    html("p", {}, `${counted(event.days, "day")} in ${counted(event.swings.length, "account")} would have looked abnormal without the calendar.`),
    sums("Swing explained", event.amounts),
    list,
  ];
  return card(text, chosen, printing && printedMembers(event.swings, () => []));
}

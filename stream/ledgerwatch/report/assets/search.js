// Which alerts and accounts an address asks for.

const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const MONTH = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?";
const ISO_DATE = /(?<=^|\s)(?<year>\d{4})-(?<month>0[1-9]|1[0-2])(?:-(?<day>\d\d))?(?=\s|$)/;
const WRITTEN_DATE = new RegExp(`(?<=^|\\s)(?<day>\\d\\d?) (?<month>${MONTH})(?: (?<year>20\\d\\d))?(?=\\s|$)`);

// Whether any day of the alert is in this month, or on this day. With no year, in any year.
function covers({ start, end }, { year, month, day }) {
  const padded = (number) => String(number).padStart(2, "0");
  const number = padded(Number(month) || MONTHS.indexOf(month.slice(0, 3)) + 1);
  const years = year ? [year] : [start.slice(0, 4), end.slice(0, 4)];
  return years.some((one) => start <= `${one}-${number}-${padded(day ?? 31)}` && `${one}-${number}-${padded(day ?? 1)}` <= end);
}

function monthsOf({ start, end }) {
  const months = [];
  for (let month = start.slice(0, 7); month <= end; month = dayAfter(`${month}-28`, 4).slice(0, 7)) months.push(month);
  return months;
}

const spellings = (account) => [account, names.get(account) ?? ""].map((text) => text.toLowerCase());

// A whole code or name, or else the number that begins a code, as 1010 does `1010-cash`.
function seriesNamed(text) {
  const whole = allSeries.filter(({ account }) => spellings(account).includes(text));
  return whole.length ? whole : allSeries.filter(({ account }) => account.match(/^\d+/)?.[0] === text);
}

const seriesLike = (text) => allSeries.filter(({ account }) => spellings(account).some((one) => one.includes(text)));

// An id matches only whole, since any number is part of some id.
const hasId = (alert, word) => [alert.alert, alert.incident?.incident, ...(alert.journals ?? []), ...alert.largest.map(({ id }) => id)].some((id) => id?.toLowerCase() === word);

function mentions(alert, word) {
  alert.text ??= [alert.currency, alert.entity, alert.owner, alert.counterparty, alert.finding, alert.period, alert.start, data.checks[alert.check].title]
    .concat(accountsOf(alert).flatMap(spellings), alert.events, alert.causes)
    .join("\n")
    .toLowerCase();
  return alert.text.includes(word) || hasId(alert, word);
}

function matching(text) {
  const date = text.match(ISO_DATE) ?? text.match(WRITTEN_DATE);
  const words = text.replace(date?.[0] ?? "", "").split(" ").filter(Boolean);
  // An account's number stays exact beside other words, as in `1010 2025-11`.
  const tests = words.map((word) => {
    const own = new Set(/^\d/.test(word) ? seriesNamed(word).map(({ account }) => account) : []);
    return (alert) => (own.size ? accountsOf(alert).some((account) => own.has(account)) : mentions(alert, word));
  });
  return (alert) => hasId(alert, text) || ((!date || covers(alert, date.groups)) && tests.every((test) => test(alert)));
}

// For each filter: an alert's values, and how one reads.
const FILTERS = {
  check: { values: (alert) => [alert.check], words: (check) => data.checks[check]?.title ?? check },
  severity: { values: (alert) => [alert.severity], words: capital },
  direction: { values: (alert) => [alert.direction], words: (side) => `${capital(side)} expected` },
  month: { values: monthsOf, words: (month) => (Date.parse(month) ? monthName(Date.parse(month)) : month) },
  entity: { values: (alert) => [alert.entity], words: String },
  owner: { values: (alert) => [alert.owner], words: String },
  currency: { values: (alert) => [alert.currency], words: String },
  account: { values: accountsOf, words: String },
  incident: { values: (alert) => [alert.incident?.incident], words: String },
  alert: { values: (alert) => [alert.alert], words: String },
};

// `named` are the accounts that it asks for by name, and `like` those that its text may mean.
function search(place) {
  const text = (place.text ?? "").toLowerCase().trim().replace(/\s+/g, " ");
  const asked = place.account ? allSeries.filter(({ account }) => account === place.account) : [];
  const spelled = text ? seriesNamed(text) : [];
  const own = new Set(spelled.flatMap((series) => series.alerts));
  const tests = Object.entries(FILTERS)
    .filter(([name]) => place[name])
    .map(([name, { values }]) => (alert) => values(alert).includes(place[name]));
  if (text) tests.push(spelled.length ? (alert) => own.has(alert) : matching(text));

  const chosen = alerts.filter((alert) => tests.every((test) => test(alert)));
  const compare = (a, b) => (a > b) - (a < b);
  if (["materiality", "start"].includes(place.order)) chosen.sort((a, b) => compare(b[place.order], a[place.order]));
  else if (tests.length) chosen.sort((a, b) => b.stake * data.worth[b.currency ?? ""] - a.stake * data.worth[a.currency ?? ""]);
  const named = (place.account ? asked : spelled).filter((series) => ["currency", "entity"].every((name) => !place[name] || series[name] === place[name]));
  return { chosen, named, like: text && !named.length ? seriesLike(text) : [], narrowed: tests.length > 0 };
}

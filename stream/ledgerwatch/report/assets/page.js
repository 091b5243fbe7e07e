// The page shows what its address says, so a view can be copied, reloaded and gone back to.

const [CARDS_AT_ONCE, ROWS_AT_ONCE] = [20, 200];
const CHARTS_PRINTED = 200;
const [PRINTED_CARD_CHART, PRINTED_CHART] = [400, 680];

const form = find("#filters");
const currentPlace = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
let printing = false;

// On screen a few items are drawn at a time, so a long list costs no more than a short one.
function list(panel, items, toNode, atOnce) {
  const [nodes, more] = [find(`${panel} .list`), find(`${panel} .more`)];
  nodes.replaceChildren();
  more.onclick = () => {
    const shown = nodes.childElementCount;
    const next = items.slice(shown, printing ? undefined : shown + atOnce);
    next.forEach((item, at) => nodes.append(toNode(item, !printing || at < CHARTS_PRINTED, printing)));
    more.textContent = `Show more (${count(items.length - nodes.childElementCount)} left)`;
    more.hidden = nodes.childElementCount === items.length;
  };
  more.onclick();
}

function stated(place, { chosen, narrowed }) {
  const filters = Object.entries(FILTERS).filter(([name]) => place[name]);
  const parts = [
    `${narrowed ? `${count(chosen.length)} of ` : ""}${counted(alerts.length, "alert")}`,
    place.text && `Search: “${place.text}”`,
    ...filters.map(([name, { words }]) => `${capital(name)}: ${words(place[name])}`),
    chosen.length > 1 && form.order.selectedOptions[0]?.text,
  ];
  return parts.filter(Boolean).join(" · ");
}

function nothing({ narrowed, named, like }) {
  const [title, text] =
    !narrowed ? ["Nothing needs review", "No check raised an alert for these days."]
    : named.length || like.length ? []
    : ["No alert or account matches", "Check the spelling, or try fewer filters."];
  return title && html("div", { class: "sheet empty" }, html("h2", {}, title), html("p", {}, text));
}

const PANELS = {
  review(place) {
    for (const field of form.elements) field.value = place[field.name] ?? "";
    const found = search(place);
    const grouped = !found.narrowed && !place.order;
    const findingCard = (finding, ...how) => (finding.incident ? incidentCard(finding, ...how) : alertCard(finding.alerts[0], ...how));
    const items = grouped ? data.findings : found.chosen;
    find("#found").replaceChildren(...[...foundAccounts(found), !items.length && nothing(found)].filter(Boolean));
    list("#review", items, grouped ? findingCard : alertCard, CARDS_AT_ONCE);
    find("#shown").textContent = stated(place, found);
    find("#clear").hidden = grouped;
    Object.assign(find("#export"), { hidden: !found.chosen.length, onclick: () => exportCsv(found.chosen) });
  },
  accounts() {
    const whole = allSeries.filter(isWhole);
    find("#accounts .above-list").textContent =
      whole.length === allSeries.length
        ? "Choose an account for its chart, and each day’s figures and reason."
        : `So that it can be mailed, this report holds all the days of ${count(whole.length)} of ${counted(allSeries.length, "account")}: first those with alerts, then the largest.`;
    list("#accounts", whole, accountRow, ROWS_AT_ONCE);
  },
  quiet: () => list("#quiet", data.quiet, quietCard, CARDS_AT_ONCE),
};

function show() {
  const place = currentPlace();
  const tabs = [...document.querySelectorAll("[data-tab]")];
  const current = tabs.find((tab) => tab.dataset.tab === place.tab) ?? tabs[0];
  for (const tab of tabs) {
    tab.setAttribute("aria-current", tab === current);
    find(`#${tab.dataset.tab}`).hidden = tab !== current;
  }
  PANELS[current.dataset.tab]?.(place);
}

for (const field of form.querySelectorAll("select:not([name=order])")) {
  const { values, words } = FILTERS[field.name];
  const own = alerts.map(values);
  const choices = [...new Set(own.flat())].filter(Boolean).sort();
  field.append(...choices.map((value) => html("option", { value }, words(value))));
  field.hidden = choices.every((value) => own.every((some) => some.includes(value)));
}
form.order.hidden = alerts.length < 2;

form.addEventListener("input", ({ target }) => {
  const before = currentPlace();
  // A search starts afresh from one alert or account, and another filter narrows it.
  const kept = target === form.text ? {} : { account: before.account, incident: before.incident };
  const fields = Object.entries({ ...kept, ...Object.fromEntries(new FormData(form)) });
  const address = `#${new URLSearchParams(fields.filter(([, value]) => value))}`;
  // Going back undoes a whole search, and not its last letter.
  history[target === form.text && before.text ? "replaceState" : "pushState"](null, "", address);
  show();
});
form.addEventListener("submit", (event) => event.preventDefault());

// A followed link starts at the top. Going back, or printing, returns to the same place in as long a list.
function showAsLeft() {
  const { pages = 0, scrolled = 0 } = history.state ?? {};
  show();
  for (let page = 0; page < pages; page++) find(".panel:not([hidden]) .more")?.onclick();
  scrollTo(0, scrolled);
}
const markPlace = (morePages) => history.replaceState({ pages: (history.state?.pages ?? 0) + morePages, scrolled: scrollY }, "");
addEventListener("click", ({ target }) => target.closest("a, .more") && markPlace(target.matches(".more") ? 1 : 0));
addEventListener("hashchange", showAsLeft);

addEventListener("beforeprint", () => {
  markPlace(0);
  printing = true;
  show();
  for (const part of document.querySelectorAll("details")) part.open = true;
  for (const chart of document.querySelectorAll("day-chart")) chart.draw(chart.closest(".card") ? PRINTED_CARD_CHART : PRINTED_CHART);
});
addEventListener("afterprint", () => {
  printing = false;
  showAsLeft();
});
showAsLeft();

// One account around an alert, and the whole period at a glance.

const tip = document.getElementById("tip");
const CHARACTER_WIDTH = 6.4;

// A drawing with one slot for each day from `first`, which describes the day under the pointer.
function dayAxis({ first, length, width, left, top, bottom, label, describe }) {
  const step = (width - left - 6) / length;
  const x = (day) => left + (day + 0.5) * step;
  const time = (day) => Date.parse(first) + day * DAY;
  const cursor = svg("path", { class: "cursor" });
  const root = svg("svg", { viewBox: `0 0 ${width} ${bottom + 22}`, role: "img", "aria-label": label }, cursor);
  root.addEventListener("pointermove", ({ clientX, clientY }) => {
    const box = root.getBoundingClientRect();
    const day = Math.max(0, Math.min(length - 1, Math.floor((((clientX - box.left) * width) / box.width - left) / step)));
    cursor.setAttribute("d", `M${x(day)},${top}V${bottom}`);
    tip.textContent = [longDate.format(time(day)), ...describe(day)].filter(Boolean).join("\n");
    tip.hidden = false;
    tip.style.left = `${Math.max(0, clientX > innerWidth - 320 ? clientX - tip.offsetWidth - 14 : clientX + 14)}px`;
    tip.style.top = `${Math.min(clientY + 14, innerHeight - tip.offsetHeight)}px`;
  });
  root.addEventListener("pointerleave", () => {
    tip.hidden = true;
    cursor.removeAttribute("d");
  });

  const monthly = length > 100;
  let free = 0;
  for (let day = 0; day < length; day++) {
    const date = new Date(time(day));
    const marked = monthly ? date.getUTCDate() === 1 : length < 15 || date.getUTCDay() === 1;
    if (!marked || x(day) < free || x(day) > width - 22) continue;
    const text = (monthly ? monthName : shortDate).format(date);
    root.append(svg("text", { x: x(day), y: bottom + 16, "text-anchor": x(day) < 30 ? "start" : "middle" }, text));
    free = x(day) + (text.length + 5) * CHARACTER_WIDTH;
  }

  const days = ({ start, end }) => [Math.max(0, daysBetween(first, start)), Math.min(length - 1, daysBetween(first, end))];
  const shade = (span, kind) => {
    const [from, to] = days(span);
    if (from > to) return;
    const size = { x: x(from) - step / 2, y: top, width: Math.max(1, (to - from + 1) * step), height: bottom - top };
    root.append(svg("rect", { class: kind, ...size }));
  };
  return { root, x, step, days, shade };
}

function eventsOn(events, first, day) {
  const date = new Date(Date.parse(first) + day * DAY).toISOString().slice(0, 10);
  return [...new Set(events.filter(({ start, end }) => start <= date && date <= end).map(({ name }) => name))].slice(0, 5);
}

function ticks(low, high) {
  const rough = (high - low) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((size) => size * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step || 0);
}

// The stretches of consecutive days on which `values` is known.
function stretches(values) {
  const found = [];
  values.forEach((value, day) => {
    if (value === null) return;
    if (day === 0 || values[day - 1] === null) found.push([]);
    found.at(-1).push(day);
  });
  return found;
}

// The subject's own days are shown whole. A far larger day nearby runs off the edge, and does not flatten them.
function range(rows, [from, to]) {
  const known = (values) => values.filter((value) => value !== null);
  const own = known(rows.flatMap((row) => row.slice(from, to + 1)));
  const others = known([...rows[0], ...rows[2]]).sort((a, b) => Math.abs(a) - Math.abs(b));
  const reach = 8 * Math.max(...own.map(Math.abs), Math.abs(others[Math.floor(others.length * 0.8)] ?? 0));
  const shown = [0, ...own, ...others.map((value) => Math.max(-reach, Math.min(reach, value)))];
  const [least, most] = [Math.min(...shown), Math.max(...shown)];
  const margin = (most - least || 1) * 0.08;
  return [least - margin / 2, most + margin];
}

function accountChart(subject, calendar, width) {
  const { first, unit, flagged } = subject.chart;
  const rows = JSON.parse(subject.chart.values).map((row) => row.map((value) => value && value * unit));
  const [actual, lower, expected, upper, eventless = []] = rows;
  const events = subject.chart.events.map((at) => calendar[at]);
  const figure = unit > 0.01 ? (value) => `about ${compact(value)}` : exact;
  const describe = (day) => [
    actual[day] !== null && `Actual ${figure(actual[day])}`,
    expected[day] !== null && `Expected ${figure(expected[day])}\nBand ${compact(lower[day])} to ${compact(upper[day])}`,
    (eventless[day] ?? expected[day]) !== expected[day] && `Without events ${figure(eventless[day])}`,
    ...eventsOn(events, first, day),
  ];
  const [left, top, bottom] = [48, 18, 172];
  const label = `${subject.account}: actual and expected amounts around ${period(subject)}`;
  const { root, x, days, shade } = dayAxis({ first, length: actual.length, width, left, top, bottom, label, describe });

  const [low, high] = range(rows, days(subject));
  const y = (value) => bottom - Math.min(1, Math.max(0, (value - low) / (high - low))) * (bottom - top);
  const points = (values, stretch) => stretch.map((day) => `${x(day).toFixed(1)},${y(values[day]).toFixed(1)}`).join("L");
  const line = (values, kind) =>
    svg("path", { class: kind, d: stretches(values).map((stretch) => `M${points(values, stretch)}h0`).join("") });

  const tickText = numbers({ notation: "compact", maximumSignificantDigits: 6 });
  for (const value of ticks(low, high)) {
    root.append(svg("path", { class: "grid", d: `M${left},${y(value)}H${width - 6}` }));
    root.append(svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, tickText(value)));
  }

  // Where names would collide, those nearest the subject keep theirs.
  const distance = (event) => Math.abs(daysBetween(event.start, subject.start));
  const taken = [];
  for (const event of events.toSorted((a, b) => distance(a) - distance(b))) {
    shade(event, "event");
    const name = event.name.length > 28 ? `${event.name.slice(0, 27)}…` : event.name;
    const size = name.length * CHARACTER_WIDTH;
    const [from, to] = days(event);
    const at = Math.max(0, Math.min(x((from + to) / 2) - size / 2, width - size));
    if (taken.some(([start, end]) => at < end + 6 && start < at + size + 6)) continue;
    taken.push([at, at + size]);
    root.append(svg("text", { class: "event-name", x: at + size / 2, y: top - 5, "text-anchor": "middle" }, name));
  }
  if (subject.alert) shade(subject, "run");
  const band = stretches(expected).map((stretch) => `M${points(upper, stretch)}L${points(lower, stretch.toReversed())}Z`);
  root.append(svg("path", { class: "band", d: band.join("") }));
  root.append(line(eventless, "eventless"), line(expected, "median"), line(actual, "actual"));
  root.append(...flagged.map((day) => svg("circle", { class: "flag", cx: x(day), cy: y(actual[day]), r: 4.5 })));
  return root;
}

function timeline({ first, daily, events }, width) {
  const [top, bottom] = [18, 58];
  const describe = (day) => [`${some(daily[day], "account")} flagged`, ...eventsOn(events, first, day)];
  const most = daily.reduce((a, b) => Math.max(a, b), 0);
  const label = `Accounts flagged each day${most ? `, at most ${count(most)}` : ""}`;
  const { root, x, step, shade } = dayAxis({ first, length: daily.length, width, left: 0, top, bottom, label, describe });
  // Events of a few accounts each can overlap by the hundred, so each day is shaded once.
  daily.forEach((flagged, day) => {
    const date = new Date(Date.parse(first) + day * DAY).toISOString().slice(0, 10);
    if (eventsOn(events, first, day).length) shade({ start: date, end: date }, "event");
    const height = Math.max(2, (flagged / most) * (bottom - top));
    const thickness = Math.max(1, Math.min(step * 0.7, 16));
    if (flagged) root.append(svg("rect", { class: "bar", x: x(day) - thickness / 2, y: bottom - height, width: thickness, height }));
  });
  root.append(svg("path", { class: "grid", d: `M0,${bottom}H${width - 6}` }), svg("text", { x: 0, y: 11 }, label));
  return root;
}

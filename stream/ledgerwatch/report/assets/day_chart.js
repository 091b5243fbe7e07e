// <day-chart data-chart="JSON from day_chart.py">: one series, day by day, against its band.
// It draws at its own pixel width, so labels keep their size. Pointer, touch and arrow keys all read a day.
// Text only ever enters the page as a text node.

(() => {
  const DAY = 86_400_000;
  const CHARACTER = 6.3;
  const LABEL_ROW = 15;
  const LABEL_ROWS = 3;
  const PRINT_WIDTH = 680;

  // Intl formats a decimal string without passing it through a float, so no cent is lost.
  const numbers = (options) => (value) => new Intl.NumberFormat("en-US", options).format(value).replace("-", "−");
  const exact = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 6, signDisplay: "negative" });
  const rounded = (value) => numbers({ maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0, signDisplay: "negative" })(value);
  const compact = numbers({ notation: "compact", maximumSignificantDigits: 3, signDisplay: "negative" });
  const sided = (format, mixed) => (value) => format(value).replace("−", "") + (value < 0 ? " Cr" : value > 0 && mixed ? " Dr" : "");
  const dates = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options }).format;
  const longDate = dates({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
  const shortDate = dates({ day: "numeric", month: "short" });
  const monthName = dates({ month: "short", year: "numeric" });

  function filled(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children.filter(Boolean));
    return node;
  }
  const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
  const svg = (tag, attributes, ...children) =>
    filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
  const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

  function unpack({ first, days, reasons }) {
    return days.map((row, at) => {
      const [actual, flagged, reason, lower, expected, upper, eventless] = (row ?? []).map((value) => value ?? undefined);
      return { at, time: Date.parse(first) + at * DAY, actual, flagged, reason: reasons[reason], lower, expected, upper, eventless };
    });
  }

  // The focus is shown whole. A far larger day elsewhere is cut off, so that it does not flatten the rest.
  function range(days, focus) {
    const known = (values) => values.filter((value) => value !== undefined).map(Number);
    const [from, to] = focus ?? [0, -1];
    const own = known(days.slice(Math.max(0, from), to + 1).flatMap((day) => [day.actual, day.lower, day.upper, day.eventless]));
    const all = [...own, ...known(days.flatMap((day) => [day.actual, day.lower, day.upper]))];
    const sizes = all.map(Math.abs).filter(Boolean).sort((a, b) => a - b);
    const reach = Math.max(6 * (sizes[Math.floor(sizes.length * 0.9)] ?? 0), ...own.map((value) => 3 * Math.abs(value)));
    const fitting = all.filter((value) => Math.abs(value) <= reach);
    const largest = Math.max(0, ...fitting.map(Math.abs));
    const shown = [0, ...all.map((value) => clamp(value, -largest, largest))];
    const [least, most] = [Math.min(...shown), Math.max(...shown)];
    const margin = (most - least || 1) * 0.06;
    return [least < 0 ? least - margin : 0, most > 0 || least === 0 ? most + margin : 0];
  }

  function ticks(low, high) {
    const rough = (high - low) / 5;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((size) => size * power >= rough);
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
  }

  // Names that would collide go on another row. Where the rows are full, those nearest the focus are named.
  function placeNames(events, centre, x, width) {
    const rows = Array.from({ length: LABEL_ROWS }, () => []);
    const placed = [];
    for (const [whole, from, to] of events.toSorted((a, b) => Math.abs(a[1] - centre) - Math.abs(b[1] - centre))) {
      const name = whole.length > 28 ? `${whole.slice(0, 27)}…` : whole;
      const [size, middle] = [name.length * CHARACTER, (x(from) + x(to)) / 2];
      const left = clamp(middle - size / 2, 0, width - size);
      const row = rows.findIndex((taken) => taken.every(([start, end]) => left > end + 8 || start > left + size + 8));
      if (row < 0) continue;
      rows[row].push([left, left + size]);
      placed.push({ name, row, x: left + size / 2 });
    }
    return placed;
  }

  function dateLabels(days, x, width, baseline) {
    const monthly = days.length > 100;
    const labels = [];
    let free = 0;
    for (const { at, time } of days) {
      const date = new Date(time);
      const marked = monthly ? date.getUTCDate() === 1 : days.length < 15 || date.getUTCDay() === 1;
      if (!marked || x(at) < free || x(at) > width - 24) continue;
      const text = (monthly ? monthName : shortDate)(date);
      labels.push(svg("text", { x: x(at), y: baseline, "text-anchor": "middle" }, text));
      free = x(at) + (text.length + 3) * CHARACTER;
    }
    return labels;
  }

  function plot({ days, events, focus, label, credits, mixed }, width) {
    const tick = sided(compact, mixed);
    const [low, high] = range(days, focus);
    const levels = ticks(low, high);
    const left = 10 + CHARACTER * Math.max(...levels.map((level) => tick(level).length));
    const step = (width - left - 2) / days.length;
    const x = (at) => left + (clamp(at, 0, days.length - 1) + 0.5) * step;
    const names = placeNames(events, focus?.[0] ?? days.length, x, width);
    const top = 10 + LABEL_ROW * Math.max(0, ...names.map(({ row }) => row + 1));
    const bottom = top + (width < 520 ? 150 : 200);
    const y = (value) => bottom - clamp((credits ? high - value : value - low) / (high - low), 0, 1) * (bottom - top);
    const shade = (from, to, kind) =>
      svg("rect", { class: kind, x: x(from) - step / 2, y: top, width: x(to) - x(from) + step, height: bottom - top });
    const path = (kind, some, piece) => svg("path", { class: kind, d: some.map(piece).join("") });
    const across = (day, value) => `M${(x(day.at) - step / 2).toFixed(1)},${y(value).toFixed(1)}h${step.toFixed(2)}`;

    const thickness = clamp(step * 0.42, 1, 9);
    const bar = (day) => `M${(x(day.at) - thickness / 2).toFixed(1)},${y(0)}h${thickness}V${y(day.actual).toFixed(1)}h${-thickness}Z`;
    const forecast = days.filter((day) => day.expected !== undefined);
    const posted = days.filter((day) => day.actual !== undefined);
    const cut = posted.filter((day) => day.actual > high || day.actual < low);
    const cursor = svg("rect", { class: "cursor", y: top, width: Math.max(2, step), height: bottom - top });
    const root = svg(
      "svg",
      { viewBox: `0 0 ${width} ${bottom + 24}`, role: "img", "aria-label": label },
      // Events can overlap by the hundred, so each day is shaded once.
      ...days.filter(({ at }) => events.some(([, from, to]) => from <= at && at <= to)).map(({ at }) => shade(at, at, "event")),
      focus && shade(...focus, "focus"),
      path("grid", levels, (level) => `M${left},${y(level)}H${width - 2}`),
      ...levels.map((level) => svg("text", { x: left - 6, y: y(level) + 4, "text-anchor": "end" }, tick(level))),
      ...dateLabels(days, x, width, bottom + 19),
      ...names.map(({ name, row, x }) => svg("text", { class: "event-name", x, y: top - 8 - row * LABEL_ROW, "text-anchor": "middle" }, name)),
      path("band", forecast, (day) => `${across(day, day.upper)}V${y(day.lower).toFixed(1)}h${(-step).toFixed(2)}Z`),
      cursor,
      path("actual", posted.filter((day) => !day.flagged), bar),
      path("actual flagged", posted.filter((day) => day.flagged), bar),
      path("eventless", days.filter((day) => low <= day.eventless && day.eventless <= high && !(Math.abs(y(day.eventless) - y(day.expected)) < 4)), (day) => across(day, day.eventless)),
      path("expected", forecast, (day) => across(day, day.expected)),
      ...posted.filter((day) => day.flagged && !cut.includes(day)).map((day) => svg("circle", { class: "flag", cx: x(day.at), cy: y(day.actual), r: 3.5 })),
      ...cut.map((day) => {
        const up = day.actual > high !== credits ? -1 : 1;
        return svg("path", { class: `cut${day.flagged ? " flagged" : ""}`, d: `M${x(day.at) - 5},${y(day.actual)}h10l-5,${7 * up}Z` });
      }),
    );
    const dayAt = (share) => clamp(Math.floor((share * width - left) / step), 0, days.length - 1);
    return { root, dayAt, cut, point: (at) => cursor.setAttribute("x", x(at) - Math.max(2, step) / 2) };
  }

  function legend({ days, events }, cut) {
    const keys = [
      ["actual", "Actual", true],
      ["band", "Expected, in its band of usual totals", days.some((day) => day.expected !== undefined)],
      ["eventless", "Expected without events", days.some((day) => day.eventless !== undefined)],
      ["event", "Event", events.length],
      ["flag", "Flagged", days.some((day) => day.flagged)],
      ["cut", "Cut off", cut.length],
    ];
    return html("ul", { class: "legend" }, ...keys.map(([kind, text, used]) => used && html("li", { class: kind }, text)));
  }

  function reading(day, { events, link, mixed }, isCut) {
    const [posted, about] = [sided(exact, mixed), sided(rounded, mixed)];
    const band = day.upper <= 0 ? [day.upper, day.lower] : [day.lower, day.upper];
    const figure = (name, text) => html("span", {}, `${name} `, html("b", {}, text), " ");
    const names = new Set(events.filter(([, from, to]) => from <= day.at && day.at <= to).map(([name]) => name));
    const date = longDate(day.time).replace(",", "");
    const href = link && day.actual !== undefined && link + new Date(day.time).toISOString().slice(0, 10);
    return [
      html(
        "p",
        { class: "figures" },
        href ? html("a", { class: "date", href }, date) : html("b", { class: "date" }, date),
        " ",
        day.actual === undefined ? "No total for this day" : figure("Actual", posted(day.actual) + (isCut ? " (cut off)" : "")),
        day.expected !== undefined && figure("Expected", about(day.expected)),
        day.expected !== undefined && figure("Band", band.map(about).join(" to ")),
        day.eventless !== undefined && figure("Without events", about(day.eventless)),
      ),
      html(
        "p",
        {},
        day.flagged && html("b", { class: "flagged" }, "Flagged. "),
        names.size && html("b", { class: "events" }, `${[...names].slice(0, 5).join(", ")}. `),
        day.reason,
      ),
    ];
  }

  class DayChart extends HTMLElement {
    // The static report builds its pages from the same parts.
    static parts = { html, sided, exact, rounded, longDate, monthName };
    #chart; #drawn; #at; #width;
    #frame = html("div", { class: "frame", tabindex: 0, role: "application" });
    #readout = html("div", { class: "readout", "aria-live": "polite" });
    #resizes = new ResizeObserver(() => requestAnimationFrame(() => this.draw()));

    constructor() {
      super();
      const point = ({ clientX }) => {
        const box = this.#frame.getBoundingClientRect();
        this.#read(this.#drawn.dayAt((clientX - box.left) / box.width));
      };
      this.#frame.addEventListener("pointermove", point);
      this.#frame.addEventListener("pointerdown", point);
      this.#frame.addEventListener("keydown", (event) => {
        const by = { ArrowLeft: -1, ArrowRight: 1, PageUp: -7, PageDown: 7, Home: -Infinity, End: Infinity }[event.key];
        if (event.key === "Enter") this.#readout.querySelector("a")?.click();
        if (!by) return;
        event.preventDefault();
        this.#read(clamp(this.#at + by, 0, this.#chart.days.length - 1));
      });
    }

    connectedCallback() {
      const packed = JSON.parse(this.dataset.chart);
      const { days, focus, label } = (this.#chart = { ...packed, days: unpack(packed) });
      // An account of credits, such as sales, is drawn upwards too.
      this.#chart.credits = days.reduce((sum, day) => sum + Math.sign(day.expected ?? day.actual ?? 0), 0) < 0;
      this.#chart.mixed = days.some((day) => day.actual < 0 || day.lower < 0);
      const own = focus ? days.slice(Math.max(0, focus[0]), focus[1] + 1) : [];
      // A day with no total or no band goes by its distance from a day without events.
      const gap = ({ actual, expected, eventless }) => {
        const [one = 0, other = 0] = [actual, expected, eventless].filter((value) => value !== undefined);
        return Math.abs(one - other);
      };
      const worst = own.toSorted((a, b) => (b.flagged ?? 0) - (a.flagged ?? 0) || gap(b) - gap(a))[0];
      this.#at = (worst ?? days.findLast((day) => day.actual !== undefined) ?? days.at(-1)).at;
      this.#frame.setAttribute("aria-label", `${label}. The arrow keys read each day.`);
      this.#resizes.observe(this);
      this.draw();
    }

    disconnectedCallback() {
      this.#resizes.disconnect();
    }

    draw(width = this.clientWidth || PRINT_WIDTH) {
      if (width === this.#width) return;
      this.#width = width;
      this.#drawn = plot(this.#chart, width);
      this.#frame.replaceChildren(this.#drawn.root);
      if (!this.#frame.parentNode) this.replaceChildren(this.#frame, this.#readout, legend(this.#chart, this.#drawn.cut));
      this.#read(this.#at);
    }

    #read(at) {
      const day = this.#chart.days[(this.#at = at)];
      this.#drawn.point(at);
      this.#readout.replaceChildren(...reading(day, this.#chart, this.#drawn.cut.includes(day)));
    }
  }

  customElements.define("day-chart", DayChart);
  const redraw = (width) => document.querySelectorAll("day-chart").forEach((chart) => chart.draw(width));
  addEventListener("beforeprint", () => redraw(PRINT_WIDTH));
  addEventListener("afterprint", () => redraw());
})();

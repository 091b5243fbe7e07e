// Elements, numbers and dates. Text only ever enters the page as a text node.

const DAY = 86_400_000;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Intl formats a decimal string without passing it through a float, so no cent is lost.
const numbers = (options) => new Intl.NumberFormat("en-US", options).format;
const exact = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 3 });
const cents = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });
const count = numbers({});
const some = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const inCurrency = (text, currency) => (currency ? `${text} ${currency}` : text);

const dates = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
const longDate = dates({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
const shortDate = dates({ day: "numeric", month: "short" });
const monthName = dates({ month: "short", year: "numeric" });
const daysBetween = (first, last) => (Date.parse(last) - Date.parse(first)) / DAY;
const period = ({ start, end }) =>
  start === end ? longDate.format(Date.parse(start)) : longDate.formatRange(Date.parse(start), Date.parse(end));

function csvCell(value) {
  const text = String(value ?? "");
  const formula = /^[-=+@\t\r]/.test(text) && !/^-\d+(\.\d+)?$/.test(text);
  return `"${formula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

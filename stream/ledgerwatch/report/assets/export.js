// Alerts as a CSV file.

function csvCell(value) {
  const text = String(value ?? "");
  const formula = /^[-=+@\t\r]/.test(text) && !/^-\d+(\.\d+)?$/.test(text);
  return `"${formula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function exportCsv(chosen) {
  const columns = "entity account currency start end severity direction stake actual expected lower upper events owner summary alert incident check accounts causes"
    .split(" ")
    .filter((name) => !["currency", "entity"].includes(name) || alerts.some((alert) => alert[name]));
  const rows = chosen.map((alert) => {
    const cells = {
      ...alert,
      summary: alert.finding,
      events: alert.events.join("; "),
      incident: alert.incident?.incident,
      accounts: accountsOf(alert).join("; "),
      causes: alert.causes.join("; "),
    };
    return columns.map((name) => cells[name]);
  });
  // The byte-order mark tells Excel that the text is UTF-8.
  const file = new Blob(["\ufeff", ...[columns, ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`)], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: "alerts.csv" }).click();
}

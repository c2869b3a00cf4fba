// Buttons of the manager's reports page.
const output = document.querySelector("#report");

async function exportReport(report) {
  const response = await fetch("/api/staff/exports", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ report }),
  });
  output.textContent = JSON.stringify(await response.json(), null, 2);
}

for (const report of ["sales", "payouts"]) {
  document.querySelector(`#export-${report}`)?.addEventListener("click", () => exportReport(report));
}

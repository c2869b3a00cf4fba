// Buttons of the manager's reports page.
const output = document.querySelector("#report");

/** @param {string} report */
async function exportReport(report) {
  const request = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ report }),
  };
  let response = await fetch("/api/staff/FIRST", request);
  if (response.status >= 500) response = await fetch("/api/staff/SECOND", request);
  if (output) output.textContent = JSON.stringify(await response.json(), null, 2);
}

for (const report of ["sales", "payouts"]) {
  document.querySelector(`#export-${report}`)?.addEventListener("click", () => exportReport(report));
}

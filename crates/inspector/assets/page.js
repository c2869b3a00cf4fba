// Every page works without this. It adds the theme switch, the key for search, and following a run live.

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

/** @param {unknown} element */
const isField = (element) => element instanceof HTMLInputElement || element instanceof HTMLSelectElement;

addEventListener("click", (event) => {
  if (event.target !== document.getElementById("theme")) return;
  const byDefault = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || byDefault) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
});

addEventListener("keydown", (event) => {
  const search = document.getElementById("quick");
  if (event.key !== "/" || !search || isField(event.target)) return;
  event.preventDefault();
  search.focus();
});

/** @param {Element} page */
const focusable = (page) => [...page.querySelectorAll("a[href], button, summary, [tabindex]")];

/**
 * Puts in the newer page, and keeps what the reader had opened, scrolled, chosen and focused.
 * @param {Element} old
 * @param {Element} fresh
 */
function replace(old, fresh) {
  for (const kept of old.querySelectorAll("details[id], input[id], select[id]")) {
    const twin = fresh.querySelector(`#${CSS.escape(kept.id)}`);
    if (isField(kept) && isField(twin)) twin.value = kept.value;
    else twin?.toggleAttribute("open", kept.hasAttribute("open"));
  }
  const place = focusable(old).findIndex((element) => element === document.activeElement);
  const link = document.activeElement?.getAttribute("href");
  const scrolled = [...old.querySelectorAll("pre")].map((block) => block.scrollTop);
  const top = scrollY;
  old.replaceWith(fresh);
  for (const [index, block] of fresh.querySelectorAll("pre").entries()) block.scrollTop = scrolled[index] ?? 0;
  scrollTo(scrollX, top);
  const same = focusable(fresh).find((element) => link && element.getAttribute("href") === link);
  const focused = same ?? focusable(fresh)[place];
  if (place >= 0 && focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

function follow() {
  const page = document.querySelector("main");
  if (!page?.dataset.version) return;
  const isBusy = () => getSelection()?.type === "Range" || isField(page.querySelector(":focus"));
  if (document.hidden || isBusy()) return void setTimeout(follow, 1000);
  const address = new URL(location.href);
  address.searchParams.set("seen", page.dataset.version);
  const began = performance.now();
  const request = new XMLHttpRequest();
  request.open("GET", address);
  request.responseType = "document";
  request.onloadend = () => {
    const fresh = request.status === 200 && request.responseXML?.querySelector("main");
    if (fresh && !isBusy()) replace(page, fresh);
    document.getElementById("offline")?.toggleAttribute("hidden", [200, 204].includes(request.status));
    // A page that is slow to make is asked for less often, so that watching takes little from the experiment.
    setTimeout(follow, 1000 + 4 * (performance.now() - began));
  };
  request.send();
}

addEventListener("load", () => setTimeout(follow, 1000));

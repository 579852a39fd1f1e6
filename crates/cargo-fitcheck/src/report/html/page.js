// Starts the page: shows the view that the address names, and handles the keys.

import { addressOf, addressParameters, changeSetting, rememberedScroll, rememberScroll } from "./address.js";
import { auditView } from "./audit.js";
import { mutants, mutantsById, report } from "./data.js";
import { byId, container, make, span } from "./elements.js";
import { filtered, namedMutants, searchBox, setUpFilters, showFilters } from "./filters.js";
import { mutantDetails, rowId } from "./mutant.js";
import { matchingMutants, overview } from "./overview.js";
import { scoreCards } from "./scores.js";
import { sourceView } from "./source.js";

/** @import { Audit, Mutant, SourceFile } from "./data.js" */
/** @import { Child } from "./elements.js" */

/**
 * What an address names. An address that names a mutant also names its file.
 * @typedef {{file?: SourceFile, mutant?: Mutant, audit?: Audit | null, settings?: string}} Address
 */

/** What is on the screen. @type {Address} */
let current = {};

/** The animation frame in which `landOn` scrolls again. */
let nextLanding = 0;

/** @type {() => Address} */
function readAddress() {
  const parameters = addressParameters();
  const mutant = mutantsById.get(parameters.get("mutant") ?? "");
  // A search for an id or a line looks in all files.
  const named = namedMutants();
  if (named && !(mutant && named.includes(mutant))) return { settings: addressOf({}) };
  const file = mutant?.file ?? report.files.find(({ path }) => path === parameters.get("file"));
  return { file, mutant, audit: parameters.has("audit") ? report.audit : null, settings: addressOf({}) };
}

/**
 * Brings the screen up to date. When a filter has changed, the scroll position and the focus stay as they are.
 * @type {(changed: "address" | "filters") => void}
 */
function update(changed) {
  cancelAnimationFrame(nextLanding);
  const address = readAddress();
  const earlierScroll = changed === "address" ? rememberedScroll() : scrollY;
  const isNewView = !isOnScreen(address);
  if (changed === "address") showFilters();
  if (isNewView) renderView(address);
  current = address;
  document.querySelector(".details")?.remove();
  showPosition(address.mutant);

  const row = address.mutant && byId(rowId(address.mutant));
  if (address.mutant) row?.append(mutantDetails(address.mutant));
  if (changed === "address") row?.querySelector("a")?.focus({ preventScroll: true });
  if (row && (earlierScroll === undefined || row.closest(".chunk"))) landOn(row);
  else if (earlierScroll !== undefined || isNewView) scrollTo(0, earlierScroll ?? 0);
}

/**
 * Scrolls a row into view. That is repeated for a few frames, since the chunks around the row may change their height.
 * @type {(row: HTMLElement, frames?: number) => void}
 */
function landOn(row, frames = row.closest(".chunk") ? 6 : 0) {
  row.scrollIntoView({ block: "nearest" });
  // The details may be taller than the screen, and their start matters most.
  row.firstElementChild?.scrollIntoView({ block: "nearest" });
  if (frames > 0) nextLanding = requestAnimationFrame(() => landOn(row, frames - 1));
}

/**
 * Whether the source on the screen already holds what the address names. A mutant that a filter hides has no row.
 * @type {(address: Address) => boolean}
 */
function isOnScreen({ file, mutant, settings }) {
  const isSameSource = file !== undefined && file === current.file && settings === current.settings;
  return isSameSource && (!mutant || document.getElementById(rowId(mutant)) !== null);
}

/** @type {(address: Address) => void} */
function renderView({ file, mutant, audit }) {
  if (file) {
    // The mutant that the address names is shown even if a filter would hide it.
    const passing = new Set(filtered(file.mutants));
    const shown = file.mutants.filter((other) => other === mutant || passing.has(other));
    showView(file.path, [scoreCards([file]), sourceView(file, shown)]);
  } else if (audit) {
    showView("Audit", auditView(audit));
  } else if (namedMutants()) {
    showView("Search", matchingMutants());
  } else {
    showView("Overview", overview());
  }
}

/** @type {(title: string, parts: Child[]) => void} */
function showView(title, parts) {
  const project = report.project || "fitcheck";
  document.title = `${title} · ${project} · fitcheck`;
  byId("view").replaceChildren(container("div", "", parts));
  const commit = report.commit && span("faint", ` at ${report.commit.replace("+", ", with changes")}`);
  byId("trail").replaceChildren(span("", make("a", { href: addressOf({}) }, project), commit), span("", title));
}

/** Shows where the open mutant stands among those that pass the filters. @type {(mutant?: Mutant) => void} */
function showPosition(mutant) {
  const passing = mutant ? filtered(mutants) : [];
  const number = mutant ? passing.indexOf(mutant) + 1 : 0;
  byId("position").textContent = number > 0 ? `${number} of ${passing.length}` : "";
}

/** @type {(view: Record<string, string>) => void} */
function go(view) {
  rememberScroll();
  location.hash = addressOf(view);
}

/**
 * Opens the next or the previous mutant that passes the filters.
 * If no mutant is open, the search starts at the first mutant of the open file, or else of the report.
 * @type {(direction: 1 | -1) => void}
 */
function step(direction) {
  const { mutant, file } = readAddress();
  let index = 0;
  if (mutant) index = mutants.indexOf(mutant) + direction;
  else if (file?.mutants.length) index = mutants.indexOf(file.mutants[0]);

  const passing = new Set(filtered(mutants));
  while (mutants[index] && !passing.has(mutants[index])) index += direction;
  if (mutants[index]) go({ mutant: mutants[index].id });
}

function clearSearch() {
  searchBox.blur();
  changeSetting("search", null);
  showFilters();
  update("filters");
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** What each key does. The header in `page.html` lists them for the reader. @type {Record<string, () => void>} */
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  c: () => /** @type {HTMLElement | null} */ (document.querySelector(".copy"))?.click(),
  u: () => go({}),
  "/": () => searchBox.focus(),
};

addEventListener("keydown", (event) => {
  if (event.key === "Escape") clearSearch();
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.target === searchBox || hasModifier || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});
history.scrollRestoration = "manual";
for (const event of ["scrollend", "click", "beforeunload"]) addEventListener(event, rememberScroll, { capture: true });
// `hashchange` comes too late: before it, the old view's `scrollend` could overwrite the place of the new entry.
addEventListener("popstate", () => update("address"));
byId("theme").addEventListener("click", switchTheme);
// Enter in the search box opens the next mutant that matches.
byId("filters").addEventListener("submit", (event) => {
  event.preventDefault();
  searchBox.blur();
  step(1);
});
byId("notices").append(...report.notices.map((notice) => make("p", { className: "notice" }, notice)));
setUpFilters(() => update("filters"));
update("address");

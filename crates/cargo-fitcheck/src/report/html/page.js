// Starts the page: shows the view that the address names, and handles the keys.
//
// The part of the address after `#` is `file=PATH`, `mutant=ID`, `audit`, or empty for the overview.

import { auditView } from "./audit.js";
import { mutants, report } from "./data.js";
import { byId, container, make, span } from "./elements.js";
import { filtered, searchBox, setUpFilters } from "./filters.js";
import { mutantDetails, rowId } from "./mutant.js";
import { overview } from "./overview.js";
import { scoreCards } from "./scores.js";
import { sourceView } from "./source.js";

/** @import { Audit, Mutant, SourceFile } from "./data.js" */
/** @import { Child } from "./elements.js" */
/** @import { SourceView } from "./source.js" */

/**
 * What an address names. An address that names a mutant also names its file.
 * @typedef {{file?: SourceFile, mutant?: Mutant, audit?: Audit | null}} Address
 */

/** What is on the screen. @type {Address} */
let current = {};
/** The source that is on the screen, if a file is open. @type {SourceView | undefined} */
let currentSource;

/** @type {() => Address} */
function readAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const mutant = mutants.find(({ id }) => id === parameters.get("mutant"));
  const file = mutant?.file ?? report.files.find(({ path }) => path === parameters.get("file"));
  return { file, mutant, audit: parameters.has("audit") ? report.audit : null };
}

/**
 * Brings the screen up to date. When a filter has changed, the scroll position and the focus stay as they are.
 * @type {(changed: "address" | "filters") => void}
 */
function update(changed) {
  const address = readAddress();
  if (changed === "filters" || !isInCurrentSource(address)) {
    renderView(address);
    if (changed === "address") scrollTo(0, 0);
  }
  current = address;
  document.querySelector(".details")?.remove();
  if (!address.mutant) return;

  currentSource?.renderLine(address.mutant.at[0]);
  const row = byId(rowId(address.mutant));
  row.append(mutantDetails(address.mutant));
  row.scrollIntoView({ block: "nearest" });
  if (changed === "address") row.querySelector("a")?.focus({ preventScroll: true });
}

/**
 * Whether the source on the screen already holds what the address names. A mutant that a filter hides has no row.
 * @type {(address: Address) => boolean}
 */
function isInCurrentSource({ file, mutant }) {
  if (!file || file !== current.file) return false;
  if (!mutant) return true;
  currentSource?.renderLine(mutant.at[0]);
  return document.getElementById(rowId(mutant)) !== null;
}

/** @type {(address: Address) => void} */
function renderView({ file, mutant, audit }) {
  currentSource = undefined;
  if (file) {
    // The mutant that the address names is shown even if a filter would hide it.
    const passing = new Set(filtered(file.mutants));
    const shown = file.mutants.filter((other) => other === mutant || passing.has(other));
    currentSource = sourceView(file, shown);
    showView(file.path, [scoreCards([file]), currentSource.element]);
  } else if (audit) {
    showView("Audit", auditView(audit));
  } else {
    showView("Overview", overview());
  }
}

/** @type {(title: string, parts: Child[]) => void} */
function showView(title, parts) {
  byId("view").replaceChildren(container("div", "", parts));
  byId("trail").replaceChildren(make("a", { href: "#" }, "fitcheck"), span("", title));
}

/**
 * Opens the next or the previous mutant that passes the filters.
 * If no mutant is open, the search starts at the first mutant of the open file, or else of the report.
 * @type {(direction: 1 | -1) => void}
 */
function step(direction) {
  let index = 0;
  if (current.mutant) index = mutants.indexOf(current.mutant) + direction;
  else if (current.file?.mutants.length) index = mutants.indexOf(current.file.mutants[0]);

  const passing = new Set(filtered(mutants));
  while (mutants[index] && !passing.has(mutants[index])) index += direction;
  if (mutants[index]) location.hash = `mutant=${mutants[index].id}`;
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
  u: () => {
    location.hash = "";
  },
  "/": () => searchBox.focus(),
};

addEventListener("keydown", (event) => {
  if (event.key === "Escape") searchBox.blur();
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.target === searchBox || hasModifier || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});
addEventListener("hashchange", () => update("address"));
byId("theme").addEventListener("click", switchTheme);
// Enter in the search box opens the next mutant that matches.
byId("filters").addEventListener("submit", (event) => {
  event.preventDefault();
  searchBox.blur();
  step(1);
});
setUpFilters(() => update("filters"));
update("address");

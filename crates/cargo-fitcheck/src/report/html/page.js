// The overview, the filters, the keys, and which view the address names.

const MOST_RESULTS = 200;
const search = /** @type {HTMLInputElement} */ (byId("search"));
const operator = /** @type {HTMLSelectElement} */ (byId("operator"));
const total = tally(report.files);
const hasGaps = total.counts.survived + total.counts.uncovered > 0;
const outcomes = new Set(hasGaps ? ["survived", "uncovered"] : Object.keys(SIGNS));

/** @type {{file?: SourceFile, mutant?: Mutant, reveal?: (line: number) => void}} */
let current = {};

/** @type {(among: Mutant[]) => Mutant[]} */
function filtered(among) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {(mutant: Mutant) => boolean} */
  const matches = (mutant) => {
    const text = [mutant.id, mutant.file.path, mutant.owner, mutant.description, ...mutant.killers.slice(0, 1).map((test) => report.tests[test])];
    return words.every((word) => text.some((part) => part.toLowerCase().includes(word)));
  };
  return among.filter((it) => outcomes.has(it.outcome) && (!operator.value || it.operator === operator.value) && (!words.length || matches(it)));
}

/** @type {(files: SourceFile[]) => HTMLElement} */
function cards(files) {
  const { score, strength, reach, lines } = tally(files);
  /** @type {(title: string, share: Share, noun: string, className?: string) => HTMLElement} */
  const card = (title, share, noun, className = "") =>
    many("div", "card", [title, make("b", { className }, percent(share)), span("faint", `${share.part} of ${share.whole} ${noun}`)]);
  return many("div", "cards", [
    card(`Mutation score: ${band(score)[1]}`, score, "mutants detected", band(score)[0]),
    card("Test strength", strength, "reached mutants detected"),
    card("Mutants reached", reach, "mutants"),
    card("Lines run", lines, "lines"),
  ]);
}

/** @type {(name: Child, files: SourceFile[], className?: string) => HTMLElement} */
function tableRow(name, files, className = "") {
  const { score, strength, reach, lines, counts } = tally(files);
  const filling = make("i", {});
  filling.style.width = score.whole ? percent(score) : "0";
  const scored = span(band(score)[0], span("bar", filling), span("percent", percent(score)), band(score)[1]);
  const cells = [name, scored, ...[strength, reach, lines].map(percent), ...[score.part, counts.survived, counts.uncovered].map(String)];
  return many("tr", className, cells.map((cell) => make("td", {}, cell)));
}

/** @type {() => Child[]} */
function overview() {
  const titles = ["Package and file", "Mutation score", "Test strength", "Mutants reached", "Lines run", "Detected", "Survived", "Uncovered"];
  const rows = [...Map.groupBy(report.files, (file) => file.package)].flatMap(([name, files]) => [
    tableRow(name, files, "package"),
    ...files.map((file) => tableRow(make("a", { href: `#file=${encodeURIComponent(file.path)}` }, file.path), [file])),
  ]);
  const found = filtered(mutants);
  const results = [
    make("h2", {}, found.length > MOST_RESULTS ? `The first ${MOST_RESULTS} of ${found.length} mutants that match` : `Mutants that match: ${found.length}`),
    many("div", "results", found.slice(0, MOST_RESULTS).map((it) => row(it, `${it.file.path}:${it.at[0]} in ${it.owner}`))),
  ];
  if (search.value.trim()) return results;
  return [
    report.isPartial && make("p", { className: "notice" }, "This run has not finished. Run cargo fitcheck again to resume it."),
    cards(report.files),
    report.audit && make("p", {}, make("a", { href: "#audit" }, "The audit: the kill matrix, and which test subsumes which")),
    many("div", "scrolls", [many("table", "", [many("tr", "", titles.map((title) => make("th", {}, title))), ...rows])]),
    ...results,
  ];
}

/** @type {(filtersChanged: boolean) => void} */
function show(filtersChanged) {
  const address = new URLSearchParams(location.hash.slice(1));
  const mutant = mutants.find((it) => it.id === address.get("mutant"));
  const file = mutant?.file ?? report.files.find((it) => it.path === address.get("file"));
  const audit = address.has("audit") ? report.audit : null;
  if (mutant) current.reveal?.(file === current.file ? mutant.at[0] : 1);
  if (filtersChanged || !file || file !== current.file || (mutant && !document.getElementById(`m-${mutant.id}`))) {
    const shown = new Set(filtered(file?.mutants ?? []));
    const source = file && sourceView(file, file.mutants.filter((it) => shown.has(it) || it === mutant));
    const parts = source ? [cards([file]), source.element] : audit ? [...matrix(audit), ...subsumption(audit)] : overview();
    byId("view").replaceChildren(many("div", "", parts));
    byId("trail").replaceChildren(make("a", { href: "#" }, "fitcheck"), span("", file?.path ?? (audit ? "Audit" : "Overview")));
    current.reveal = source?.reveal;
    if (!filtersChanged) scrollTo(0, 0);
  }
  current = { ...current, file, mutant };
  document.querySelector(".details")?.remove();
  if (!mutant) return;
  current.reveal?.(mutant.at[0]);
  const element = byId(`m-${mutant.id}`);
  element.append(details(mutant));
  element.scrollIntoView({ block: "nearest" });
  if (!filtersChanged) element.querySelector("a")?.focus({ preventScroll: true });
}

/** @type {(direction: 1 | -1) => void} */
function step(direction) {
  const shown = new Set(filtered(mutants));
  const first = current.file?.mutants[0];
  const from = current.mutant ? mutants.indexOf(current.mutant) + direction : first ? mutants.indexOf(first) : 0;
  const next = direction > 0 ? mutants.slice(from).find((it) => shown.has(it)) : mutants.slice(0, from + 1).findLast((it) => shown.has(it));
  if (next) location.hash = `mutant=${next.id}`;
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** @type {Record<string, () => void>} */
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  c: () => /** @type {HTMLElement | null} */ (document.querySelector(".copy"))?.click(),
  u: () => (location.hash = ""),
  "/": () => search.focus(),
};

for (const outcome of Object.keys(SIGNS).filter((it) => total.counts[it] > 0)) {
  const onchange = () => {
    if (!outcomes.delete(outcome)) outcomes.add(outcome);
    show(true);
  };
  const box = make("input", { type: "checkbox", checked: outcomes.has(outcome), name: outcome, onchange });
  byId("outcomes").append(make("label", { className: outcome }, box, ` ${SIGNS[outcome]} ${outcome} ${total.counts[outcome]}`));
}
operator.append(new Option("All operators", ""), ...[...new Set(mutants.map((it) => it.operator))].sort().map((name) => new Option(name)));
operator.onchange = search.oninput = () => show(true);
byId("theme").onclick = switchTheme;
byId("filters").onsubmit = (event) => {
  event.preventDefault();
  search.blur();
  step(1);
};
onkeydown = (event) => {
  if (event.key === "Escape") search.blur();
  if (event.target === search || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
};
onhashchange = () => show(false);
show(false);

// One file's source, with its mutants on their lines.

const STRETCH_LINES = 80;
const TOKENS = new RegExp(
  [
    /(\/\/.*|\/\*[^]*?\*\/)/,
    /(\b[bc]?r(#*)"[^]*?"\3|[bc]?"(?:\\[^]|[^"\\])*"|b?'(?:\\.[^'\n]{0,8}|[^'\\\n])'|\b\d\w*(?:\.\d\w*)?|\b(?:true|false)\b)/,
    /\b(as|async|await|break|const|continue|crate|dyn|else|enum|extern|fn|for|if|impl|in|let|loop|match|mod|move|mut|pub|ref|return|self|static|struct|super|trait|type|unsafe|use|where|while)\b/,
    /\b([A-Z]\w*|[iuf](?:8|16|32|64|128|size)|bool|char|str)\b/,
  ].map((pattern) => pattern.source).join("|"),
  "g",
);

/** Each line as pieces, each with its class. @type {(source: string) => [string, string][][]} */
function highlight(source) {
  /** @type {[string, string][][]} */
  const lines = [[]];
  /** @type {(className: string, text: string) => void} */
  const add = (className, text) =>
    text.split(/\r?\n/).forEach((piece, index) => {
      if (index) lines.push([]);
      if (piece) lines[lines.length - 1].push([className, piece]);
    });
  let done = 0;
  for (const match of source.matchAll(TOKENS)) {
    add("", source.slice(done, match.index));
    add(match[1] ? "comment" : match[2] ? "literal" : match[4] ? "keyword" : "type", match[0]);
    done = match.index + match[0].length;
  }
  add("", source.slice(done));
  return lines;
}

/** @type {(pieces: [string, string][]) => Child[]} */
const painted = (pieces) => pieces.map(([className, text]) => (className ? span(className, text) : text));

/** @type {(mutant: Mutant) => HTMLElement} */
function difference({ at: [line, column, lastLine, lastColumn], replacement, file }) {
  const lines = file.source.split(/\r?\n/).slice(line - 1, lastLine);
  const [before, after] = [lines[0].slice(0, column - 1), lines[lines.length - 1].slice(lastColumn - 1)];
  const whole = lines.join("\n");
  /** @type {(sign: string, tag: string, text: string) => Child[]} */
  const side = (sign, tag, text) => [`${sign} ${before}`, make(tag, {}, text.replace(/\r?\n/g, `\n${sign} `)), `${after}\n`];
  const original = whole.slice(before.length, whole.length - after.length);
  return many("pre", "", [...side("-", "del", original), ...side("+", "ins", replacement.trimEnd())]);
}

/** @type {(button: HTMLElement, code: HTMLElement) => Promise<void>} */
async function copy(button, code) {
  // Selected text can still be copied by hand where a page may not write to the clipboard.
  getSelection()?.selectAllChildren(code);
  await navigator.clipboard.writeText(code.textContent ?? "");
  button.textContent = "Copied";
}

/** @type {(mutant: Mutant) => HTMLElement} */
function details(mutant) {
  /** @type {(title: string, tests: number[], count: number) => Child} */
  const named = (title, tests, count) => {
    const shown = tests.slice(0, 12).map((test) => report.tests[test]);
    const more = count > shown.length ? ` and ${count - shown.length} more` : "";
    return count > 0 && make("p", {}, make("b", {}, title), shown.join(", ") + more);
  };
  const code = mutant.test && many("pre", "witness", highlight(mutant.test).flatMap((line, index) => [index > 0 && "\n", ...painted(line)]));
  const button = make("button", { type: "button", className: "copy", onclick: () => code && copy(button, code) }, "Copy test");
  return many("div", "details", [
    difference(mutant),
    ...mutant.notes.map((note) => make("p", {}, note)),
    named("Killed by: ", mutant.killers, mutant.killers.length),
    named("Reached by: ", mutant.reachers, mutant.reach),
    code,
    code && make("p", {}, button, span("faint", ` Append it to ${mutant.file.path}. It pins what the code does today: confirm that this is right.`)),
    make("p", { className: "faint" }, `${mutant.id} · ${mutant.operator} · in ${mutant.owner}`),
  ]);
}

/** @type {(mutant: Mutant, place?: string) => HTMLElement} */
function row(mutant, place) {
  const verdict = make("b", {}, `${SIGNS[mutant.outcome]} ${mutant.outcome}`);
  const link = make("a", { href: `#mutant=${mutant.id}` }, verdict, span("", mutant.description), place ? span("faint", `  ${place}`) : null);
  return make("div", { className: `mutant ${mutant.outcome}`, id: `m-${mutant.id}` }, link);
}

/**
 * Stretches are filled as they come into view, so that a huge file opens at once.
 * @type {(file: SourceFile, shown: Mutant[]) => {element: HTMLElement, reveal: (line: number) => void}}
 */
function sourceView(file, shown) {
  const [lines, run, missed] = [highlight(file.source), new Set(file.run), new Set(file.missed)];
  const onLine = Map.groupBy(shown, (mutant) => mutant.at[0]);
  /** @type {(number: number) => Child[]} */
  const line = (number) => {
    const [className, sign, title] = run.has(number) ? ["killed", "·", "run"] : missed.has(number) ? ["uncovered", "○", "not run"] : ["", "", ""];
    const parts = [span("", `${number}`), make("span", { className, title }, sign), many("code", "", painted(lines[number - 1]))];
    return [many("div", missed.has(number) ? "line missed" : "line", parts), ...(onLine.get(number) ?? []).map((mutant) => row(mutant))];
  };
  const stretches = Array.from({ length: Math.ceil(lines.length / STRETCH_LINES) }, (_, index) => {
    const first = index * STRETCH_LINES + 1;
    const numbers = Array.from({ length: Math.min(STRETCH_LINES, lines.length + 1 - first) }, (_, offset) => first + offset);
    const element = make("div", { className: "stretch" });
    const height = numbers.reduce((sum, number) => sum + 20 + 26 * (onLine.get(number)?.length ?? 0), 0);
    element.style.minHeight = `${height}px`;
    const fill = () => element.firstChild ?? element.append(many("div", "", numbers.flatMap(line)));
    new IntersectionObserver((seen) => seen.some((it) => it.isIntersecting) && fill(), { rootMargin: "1000px" }).observe(element);
    return { element, fill };
  });
  stretches[0].fill();
  const element = many("div", "source", stretches.map((stretch) => stretch.element));
  return { element, reveal: (number) => stretches[Math.floor((number - 1) / STRETCH_LINES)].fill() };
}

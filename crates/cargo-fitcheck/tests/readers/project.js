// A throwaway project whose source, paths and test names are as awkward as Rust allows.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after } from "node:test";

/** A string literal with text that is special in HTML, XML, Markdown or a terminal. */
export const TEXT = "</script><img src=x onerror=alert(1)>]]>`a``|&amp;\u0001\u001b[31m😀";
/** The path of the file that holds `TEXT`. */
export const PATH = "src/a <b>&`c`,]]>%.rs";

const FILES = {
  "Cargo.toml": '[package]\nname = "subject"\nedition = "2024"\n',
  "src/lib.rs": `#[path = "../${PATH}"] pub mod odd;
pub fn is_adult(age: u8) -> bool {
    age >= 18
}
pub fn unused(n: u8) -> u8 {
    n / 2
}
pub const SLOTS: usize = 3;
pub type Slots = [u8; SLOTS];
#[test] fn ages() { assert!(is_adult(30) && !is_adult(5)); }
#[test] fn adults() { assert!(is_adult(30)); }
`,
  [PATH]: `/// \`\`\`
/// assert!(!subject::odd::text(1).is_empty());
/// \`\`\`
pub fn text(n: u8) -> &'static str {
    if /* 😀 */ n > 1 { "${TEXT}" } else { "
::error::injected
" }
}
`,
};

/** Writes the files into a new folder, commits them, and returns the folder. */
export function newProject(files) {
  const root = mkdtempSync(join(tmpdir(), "readers-"));
  after(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries({ ...files, ".gitignore": "/target\n/out*\nCargo.lock\n" })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], ["commit", "--message", "Start"]]) {
    execFileSync("git", [...author, ...args], { cwd: root, stdio: "pipe" });
  }
  return root;
}

/**
 * Runs `cargo fitcheck`, by default on a new copy of the awkward project, and returns what it printed and wrote.
 * The command is the debug build in this repository, unless the variable `FITCHECK` names another.
 */
export function run(args, { env = {}, root = newProject(FILES), out = "out" } = {}) {
  const command = process.env.FITCHECK ?? join(import.meta.dirname, "../../../../target/debug/cargo-fitcheck");
  const options = { cwd: root, env: { ...process.env, ...env }, encoding: "utf8", stdio: "pipe" };
  const stdout = execFileSync(command, [...args, "--out", out], options);
  const read = (name) => readFileSync(join(root, out, name), "utf8");
  const report = JSON.parse(read("report.json"));
  const mutants = Object.entries(report.files).flatMap(([path, file]) =>
    file.mutants.map((mutant) => ({ ...mutant, path })),
  );
  const score = stdout.match(/Mutation score: ([\d.]+)%/)[1];
  return { stdout, read, report, mutants, score, page: `file://${root}/${out}/report.html` };
}

// Reads each report format back with another project's parser, and compares it with report.json.

import assert from "node:assert/strict";
import { posix } from "node:path";
import { test } from "node:test";

import Ajv from "ajv";
import addFormats from "ajv-formats";
import MarkdownIt from "markdown-it";
import { schema } from "mutation-testing-report-schema";
import { SaxesParser } from "saxes";
import YAML from "yaml";

import { PATH, run } from "./project.js";

const formats = "pit,sonarqube,sarif,gitlab,junit,yaml,markdown";
const { stdout, read, report, mutants, score } = run(["--format", formats], { env: { GITHUB_ACTIONS: "true" } });
const undetected = mutants.filter((mutant) => ["Survived", "NoCoverage"].includes(mutant.status));
/** The `path:line` of each undetected mutant. Most formats must list exactly these. */
const places = undetected.map((mutant) => `${mutant.path}:${mutant.location.start.line}`).sort();

function assertAreUndetectedPlaces(found) {
  assert.deepEqual(found.toSorted(), places);
}

/**
 * Parses XML, and returns each element with the given tag as an object.
 * The object has the element's attributes, its `text`, and each child element under the child's tag.
 */
function elements(xml, tag) {
  const parser = new SaxesParser();
  const open = [];
  const closed = [];
  parser.on("opentag", ({ name, attributes }) => open.push({ tag: name, ...attributes, text: "" }));
  parser.on("text", (text) => {
    if (open.length > 0) open.at(-1).text += text;
  });
  parser.on("closetag", () => {
    const element = open.pop();
    closed.push(element);
    if (open.length > 0) open.at(-1)[element.tag] = element;
  });
  parser.write(xml).close();
  return closed.filter((element) => element.tag === tag);
}

test("report.json follows Stryker's schema", () => {
  const validate = addFormats(new Ajv({ strict: false })).compile(schema);
  assert.ok(validate(report), JSON.stringify(validate.errors));
  assert.ok(undetected.some((mutant) => mutant.path === PATH && mutant.description.includes("</script>")));
});

test("the YAML report holds the same as report.json", () => assert.deepEqual(YAML.parse(read("report.yaml")), report));

test("PIT's classes and files lead Jenkins to the undetected mutants", () => {
  const missed = elements(read("mutations.xml"), "mutation").filter((mutation) => mutation.detected === "false");
  const place = ({ mutatedClass, sourceFile, lineNumber }) => {
    const folder = mutatedClass.text.split(".").slice(0, -1).join("/");
    return `${posix.join(folder, sourceFile.text)}:${lineNumber.text}`;
  };
  assertAreUndetectedPlaces(missed.map(place));
});

test("JUnit has a case for each mutant, which fails if the mutant is undetected", () => {
  const cases = elements(read("junit.xml"), "testcase");
  assert.equal(cases.length, mutants.length);
  for (const { classname, file } of cases) {
    assert.equal(classname.split(".").at(-1), posix.basename(file, ".rs").replaceAll(".", "_"));
  }
  assertAreUndetectedPlaces(cases.filter(({ failure }) => failure).map(({ file, line }) => `${file}:${line}`));
});

test("SonarQube's issues have rules, and columns that count from 0", () => {
  const { rules, issues } = JSON.parse(read("sonarqube.json"));
  assert.ok(issues.every((issue) => rules.some((rule) => rule.id === issue.ruleId)));
  const locations = issues.map((issue) => issue.primaryLocation);
  assertAreUndetectedPlaces(locations.map(({ filePath, textRange }) => `${filePath}:${textRange.startLine}`));
  const textAt = ({ filePath, textRange }) => {
    const line = report.files[filePath].source.split("\n")[textRange.startLine - 1];
    return line.slice(textRange.startColumn, textRange.endColumn);
  };
  assert.ok(locations.some((location) => location.filePath === PATH && textAt(location) === ">"));
});

test("SARIF lists the undetected mutants", () => {
  const { results } = JSON.parse(read("report.sarif")).runs[0];
  const place = (result) => {
    const { artifactLocation, region } = result.locations[0].physicalLocation;
    return `${decodeURIComponent(artifactLocation.uri)}:${region.startLine}`;
  };
  assertAreUndetectedPlaces(results.map(place));
});

test("GitHub can follow each SARIF result from one commit to the next", () => {
  const { results } = JSON.parse(read("report.sarif")).runs[0];
  const hashes = results.map((result) => result.partialFingerprints.primaryLocationLineHash);
  assert.deepEqual(hashes.sort(), undetected.map((mutant) => `${mutant.id}:1`).sort());
});

test("GitLab's issues have distinct fingerprints", () => {
  const issues = JSON.parse(read("gitlab.json"));
  assertAreUndetectedPlaces(issues.map(({ location }) => `${location.path}:${location.lines.begin}`));
  assert.equal(new Set(issues.map((issue) => issue.fingerprint)).size, places.length);
});

test("Markdown has the user's text only as code", () => {
  const blocks = new MarkdownIt({ html: true, linkify: true }).parse(read("summary.md"), {});
  const tokens = blocks.flatMap((block) => block.children ?? []);
  assert.deepEqual([...new Set(tokens.map((token) => token.type))].sort(), ["code_inline", "text"]);
  const shown = tokens.map((token) => token.content).filter((text) => /^src.*:\d+$/.test(text));
  assert.deepEqual(new Set(shown), new Set(places));
  assert.ok(tokens[0].content.includes(`${score}%`));
});

test("GitHub sees no command but the annotations", () => {
  const commands = stdout.split("\n").filter((line) => line.trimStart().startsWith("::"));
  assert.equal(commands.length, Math.min(10, places.length));
  for (const command of commands) {
    const [, file, line] = command.match(/^::warning file=([^,:]*),line=(\d+),[^:]*::/);
    assert.ok(places.includes(`${decodeURIComponent(file)}:${line}`));
  }
  for (const control of ["\u0001", "\u001b"]) assert.ok(!stdout.includes(control));
});

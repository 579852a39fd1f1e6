// Tries what report.html shows, on a project with awkward text.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { visit } from "./browser.js";
import { PATH, run, TEXT } from "./project.js";

const plain = run(["--explain-seconds", "10"]);
const audit = run(["audit"]);

test("the overview has the command's score, and the source stays text", () =>
  visit(plain.page, async (page) => {
    assert.equal(await page.locator(".card b").first().textContent(), `${plain.score}%`);
    await page.getByRole("link", { name: PATH, exact: true }).click();
    assert.ok((await page.locator(".source").textContent()).includes(TEXT));
    assert.equal(await page.locator("img").count(), 0);
  }));

test("a link opens one mutant, whose test can be copied", () => {
  const mutant = plain.mutants.find((mutant) => mutant.function === "is_adult" && mutant.mutatorName === "boundary");
  return visit(`${plain.page}#mutant=${mutant.id}`, async (page) => {
    assert.match(
      await page.locator(".details").textContent(),
      /- {5}age >= 18\n\+ {5}age > 18.*equal operands.*Reached by: [^\n]*ages/s,
    );
    await page.keyboard.press("c");
    await page.getByText("Copied").waitFor();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), mutant.witness.test);
  });
});

test("a mutant's details say why it had its own build", () => {
  const mutant = plain.mutants.find((mutant) => mutant.function === "SLOTS" && mutant.ownBuild);
  return visit(`${plain.page}#mutant=${mutant.id}`, async (page) => {
    const details = await page.locator(".details").textContent();
    assert.ok(details.includes(`The mutant had its own build, because ${mutant.ownBuildReason}.`), details);
  });
});

test("keys walk through the mutants that pass the filters", () =>
  visit(plain.page, async (page) => {
    await page.keyboard.press("/");
    await page.keyboard.type("unused");
    const [first, second] = plain.mutants.filter((mutant) => mutant.function === "unused");
    for (const [key, mutant] of [
      ["Enter", first],
      ["j", second],
      ["k", first],
    ]) {
      await page.keyboard.press(key);
      await page.locator(`#m-${mutant.id} .details`).waitFor();
    }
    await page.keyboard.press("u");
    await page.getByLabel("uncovered").uncheck();
    await page.getByText("Mutants that match: 0").waitFor();
  }));

test("an audit has its pictures", () =>
  visit(`${audit.page}#audit`, async (page) => {
    assert.equal(await page.locator("canvas").count(), 1);
    assert.match(await page.locator("#view").textContent(), /subsumes.*ages.*adults/s);
  }));

test("Stryker's viewer shows the same score", () =>
  visit("data:text/html,<mutation-test-report-app></mutation-test-report-app>", async (page) => {
    await page.route("**/*", (route) => route.abort());
    await page.addScriptTag({
      path: join(import.meta.dirname, "node_modules/mutation-testing-elements/dist/mutation-test-elements.js"),
    });
    await page.evaluate((report) => {
      document.querySelector("mutation-test-report-app").report = report;
    }, plain.report);
    const shown = Number((await page.locator("tbody tr").first().innerText()).match(/\d+\.\d\d/)[0]);
    assert.ok(Math.abs(shown - plain.score) <= 0.1, `${shown} and ${plain.score}`);
  }));

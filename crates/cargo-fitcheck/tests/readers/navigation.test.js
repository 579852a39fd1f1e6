// Tries how a reader gets around report.html, on a phone, a tablet and a desktop.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { describe, test } from "node:test";

import { visit } from "./browser.js";
import { newProject, run } from "./project.js";

const DEEP = "src/a_folder_with_a_long_name/and_another_one_inside_it/padding.rs";
const comments = (count) => Array.from({ length: count }, (_, n) => `// Comment number ${n}.\n`).join("");

const root = newProject({
  "Cargo.toml": '[package]\nname = "shop"\nedition = "2024"\n',
  "src/lib.rs": `pub mod long;
#[path = "../${DEEP}"] pub mod padding;
pub fn is_adult(age: u8) -> bool { age >= 18 }
pub fn double(n: u8) -> u16 { u16::from(n) * 2 }
`,
  [DEEP]: `${comments(150)}pub fn gap(is_wide: bool) -> &'static str { if is_wide { "a    b" } else { "a b" } }\n`,
  "src/long.rs": `${comments(3000)}pub fn cost(a: u8, b: u8) -> u16 { u16::from(a) * 3 + u16::from(b) / 2 }
${comments(1500)}// The very last words.
`,
  "tests/ages.rs": "#[test] fn test_eq() { assert!(shop::is_adult(30)); }\n#[test] fn idle() {}\n",
  "tests/numbers.rs": "#[test] fn test_eq() { assert_eq!(shop::double(3), 6); }\n",
});
const whole = run(["--explain-seconds", "10"], { root });
const shard = run(["--no-explain", "--shard", "1/2", "--baseline", "out/report.json"], { root, out: "out-shard" });
const audit = run(["audit"], { root, out: "out-audit" });

const isUndetected = (mutant) => ["Survived", "NoCoverage"].includes(mutant.status);
const undetected = whole.mutants.filter(isUndetected);
const inFunction = (name) => undetected.filter((mutant) => mutant.function.endsWith(name));
const column = (page, number) => page.locator(`td:nth-child(${number})`).allTextContents();
const settle = (page) => page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 300)));

/** Whether all of an element is on the screen, with nothing over its middle. */
const isInView = (locator) =>
  locator.evaluate((element) => {
    const { top, right, bottom, left } = element.getBoundingClientRect();
    const isInside = top >= -1 && left >= -1 && bottom <= innerHeight + 1 && right <= innerWidth + 1;
    return isInside && element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
  });

for (const width of [390, 640, 1280]) {
  const on = (address, use) => () => visit(address, use, width);

  describe(`at ${width} px`, () => {
    test(
      "the overview ranks files by undetected mutants, and sorts by any column",
      on(whole.page, async (page) => {
        const counts = (await column(page, 2)).map(Number);
        const paths = [...new Set(undetected.map((mutant) => mutant.path))];
        const expected = paths.map((path) => undetected.filter((it) => it.path === path).length).sort((a, b) => b - a);
        assert.deepEqual(counts, expected);
        await page.getByRole("button", { name: "File", exact: true }).click();
        assert.deepEqual(await column(page, 1), paths.sort());
        for (const [index, heading] of (await page.locator("th").all()).entries()) {
          await heading.getByRole("button").click();
          const first = await column(page, index + 1);
          await heading.getByRole("button").click();
          assert.notEqual(await heading.getAttribute("aria-sort"), "none");
          assert.deepEqual(await column(page, index + 1), first.toReversed());
        }
      }),
    );

    test(
      "names and counts are in view, and the names stay when the table scrolls",
      on(whole.page, async (page) => {
        const row = page.locator("tr", { hasText: DEEP });
        await row.evaluate((element) => element.scrollIntoView({ block: "center", inline: "start" }));
        assert.ok(await isInView(row.locator("td").nth(0)));
        assert.ok(await isInView(row.locator("td").nth(1)));
        await page.locator(".scrolls").evaluate((element) => element.scrollTo(10_000, 0));
        assert.ok(await isInView(row.locator("td").nth(0)));
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      }),
    );

    test(
      "the overview names the project and the commit, and leads with the findings",
      on(whole.page, async (page) => {
        const commit = execFileSync("git", ["rev-parse", "--short=7", "HEAD"], { cwd: root, encoding: "utf8" });
        assert.ok((await page.locator("#trail").textContent()).startsWith(`shop at ${commit.trim()}`));
        assert.match(await page.locator("h2").first().textContent(), /Findings/);
        await page.locator(".findings a", { hasText: "cost" }).click();
        assert.match(await page.locator(".details").textContent(), /in .*cost/);
      }),
    );

    test("every view of a shard says so, and marks the baseline's mutants", async () => {
      const mutant = shard.mutants.find(isUndetected);
      for (const view of ["", `file=${mutant.path}`, `mutant=${mutant.id}`, `search=${mutant.id}`]) {
        await on(`${shard.page}#${view}`, async (page) => {
          await settle(page);
          assert.ok(await isInView(page.locator(".notice", { hasText: /shard 1 of 2/i }).last()), view);
          assert.match(await page.locator(`#m-${mutant.id}`).textContent(), /in the baseline/);
        })();
      }
    });

    test(
      "the audit links sole kills, lists idle tests, and tells namesakes apart",
      on(`${audit.page}#audit`, async (page) => {
        const sole = await page.locator(".sole li").allTextContents();
        assert.deepEqual(sole.map((text) => text.match(/test_eq.*?(tests\/\w+\.rs)/)[1]).sort(), [
          "tests/ages.rs",
          "tests/numbers.rs",
        ]);
        assert.deepEqual(await page.locator(".idle li").allTextContents(), ["idle"]);
        await page.locator(".sole li", { hasText: "numbers.rs" }).getByRole("link").first().click();
        assert.match(await page.locator(".details").textContent(), /Killed by: .*numbers\.rs.*in double/s);
      }),
    );

    test(
      "a value keeps its spaces",
      on(`${whole.page}#search=gap`, async (page) => {
        const value = page.locator(".value", { hasText: '"a b"' }).filter({ hasText: /replaced/ });
        assert.ok((await value.allInnerTexts()).some((text) => text.includes('"a    b"')));
        for (const each of await value.all()) assert.ok((await each.boundingBox()).width > 100);
      }),
    );

    test("a test that two mutants share says so, and is copied only once", () => {
      const sharers = (mutant) => inFunction("cost").filter((other) => other.witness?.test === mutant.witness?.test);
      const [first, second] = inFunction("cost")
        .map(sharers)
        .find((mutants) => mutants[0].witness && mutants.length > 1);
      return on(`${whole.page}#mutant=${first.id}`, async (page) => {
        await page.keyboard.press("c");
        await page.locator(".shared").getByRole("link", { name: second.id }).click();
        assert.ok(await page.getByRole("button", { name: `Copied already, for ${first.id}` }).isDisabled());
      })();
    });

    test("a link lands on its mutant, in a short file and in a long one", async () => {
      for (const [mutant] of [inFunction("gap"), inFunction("cost")]) {
        await on(`${whole.page}#mutant=${mutant.id}`, async (page) => {
          await settle(page);
          assert.ok(await isInView(page.locator(`#m-${mutant.id} > a`)), mutant.function);
        })();
      }
    });

    test(
      "Back and reload keep the place, the search and the filters",
      on(whole.page, async (page) => {
        await page.setViewportSize({ width, height: 400 });
        await page.getByLabel("survived").uncheck();
        await page.getByLabel("Search").fill("src");
        const link = page.locator(".results a").last();
        await link.scrollIntoViewIfNeeded();
        await settle(page);
        const state = async () => ({
          place: await page.evaluate(() => Math.round(scrollY)),
          search: await page.getByLabel("Search").inputValue(),
          showsSurvivors: await page.getByLabel("survived").isChecked(),
          rows: await page.locator(".results a").count(),
        });
        const before = await state();
        assert.ok(before.place > 0);
        await link.click();
        await page.locator(".details").waitFor();
        // On a slow machine, the scrolling to the mutant can end just as the reader goes back.
        await page.evaluate(() => addEventListener("popstate", () => dispatchEvent(new Event("scrollend"))));
        for (const comeBack of [() => page.goBack(), () => page.reload()]) {
          await comeBack();
          await settle(page);
          assert.deepEqual(await state(), before);
        }
      }),
    );

    test(
      "the browser's own find sees the end of a long file",
      on(`${whole.page}#file=src/long.rs`, async (page) => {
        assert.ok(await page.evaluate(() => window.find("The very last words")));
      }),
    );

    test(
      "the search finds a line and any id, and Escape clears it",
      on(whole.page, async (page) => {
        const found = () => page.locator(".results .mutant").evaluateAll((rows) => rows.map((row) => row.id.slice(2)));
        const killed = whole.mutants.filter((mutant) => mutant.function === "double");
        await page.getByLabel("Search").fill("src/lib.rs:4");
        assert.deepEqual((await found()).sort(), killed.map((mutant) => mutant.id).sort());
        await page.getByLabel("Search").fill(killed[0].id);
        assert.deepEqual(await found(), [killed[0].id]);
        await page.keyboard.press("Escape");
        assert.equal(await page.getByLabel("Search").inputValue(), "");
        assert.equal((await found()).length, undetected.length);
      }),
    );

    test(
      "the keyboard shows its position among the mutants",
      on(whole.page, async (page) => {
        for (const key of ["j", "j", "j"]) await page.keyboard.press(key);
        const position = page.getByText(`3 of ${undetected.length}`, { exact: true });
        await position.waitFor();
        assert.ok(await isInView(position));
      }),
    );
  });
}

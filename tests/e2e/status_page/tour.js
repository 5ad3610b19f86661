// One night on call. `mod.rs` stages it.
"use strict";

const assert = require("node:assert/strict");
const { open, paste, please, PHONE, WIDE } = require("./desk");

const { HOSTILE } = process.env;

async function tour({ page, url, proxy, inspect, copy }) {
  const card = (kind, group = "") => page.locator(`.card[data-kind=${kind}]`, { hasText: group });
  const row = (text) => page.locator("tbody tr", { hasText: text });
  const cells = (scope) => scope.locator("tbody tr").evaluateAll((rows) => rows.map((one) => [...one.cells].map((cell) => cell.innerText)));
  const isFocused = (locator) => locator.evaluate((element) => element === document.activeElement);
  const see = (text) => page.getByText(text).first().waitFor();

  // What needs me now?
  const answer = await page.goto(`${url}/`);
  assert.match(answer.headers()["content-security-policy"], /^default-src 'none'; style-src 'self'; script-src 'self';/);
  await card("retention").waitFor();
  assert.deepEqual(
    await page.locator("article.card").evaluateAll((cards) => cards.map((one) => `${one.parentElement.id} ${one.dataset.kind}`)),
    ["preventable retention", "preventable expiry", "done incident", "done incident"],
  );
  assert.equal(await card("expiry").locator("h3").innerText(), `Offsets expire: ${HOSTILE} on 2 topics`);
  assert.match(await card("expiry").locator(".when").innerText(), /critical\s+in 2\dm.*\s+\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC/);
  assert.equal(await page.locator("main img").count(), 0);
  await inspect("overview");
  const [raise, hold, restore] = [await copy(card("retention")), await copy(card("expiry")), await copy(card("incident", "search"))];
  const raising = paste(raise);

  // It updates in place.
  await page.keyboard.press("/");
  await page.keyboard.type("half a wor");
  await card("expiry").getByText("Acknowledge", { exact: true }).first().evaluate((summary) => summary.click());
  await page.evaluate(() => scrollTo(0, 300));
  await please("commit");
  await row("checkout").getByRole("cell", { name: "10", exact: true }).waitFor();
  assert.ok(await isFocused(page.locator("#search")));
  assert.equal(await page.locator("#search").inputValue(), "half a wor");
  assert.equal(await page.locator("details[open]").count(), 1);
  assert.ok((await page.evaluate(() => scrollY)) > 200);
  const selected = await card("expiry").locator(".when .relative").evaluate((time) => {
    getSelection().selectAllChildren(time);
    return String(getSelection());
  });
  const polled = await page.locator("#age .relative").getAttribute("data-at");
  await page.waitForFunction((before) => document.querySelector("#age .relative").dataset.at > Number(before) + 2000, polled);
  assert.equal(await page.evaluate(() => String(getSelection())), selected);

  await page.locator("#search").press("Enter");
  await see("No group or topic has that in its name");
  await inspect("no-match");

  // Tables
  await page.getByRole("link", { name: "Groups", exact: true }).click();
  const byLag = page.getByRole("link", { name: "Lag", exact: true });
  await byLag.press("Enter");
  await page.locator("th[aria-sort=descending]").waitFor();
  assert.equal(page.url(), `${url}/groups?sort=-lag`);
  assert.ok(await isFocused(byLag));
  assert.deepEqual((await cells(page)).map(([name]) => name), [HOSTILE, "search", "overtaken", "analytics", "checkout"]);
  await inspect("groups");
  await page.setViewportSize(PHONE);
  assert.ok((await row("checkout").locator("td").first().boundingBox()).width > 250);
  await page.setViewportSize(WIDE);
  await page.goBack();
  await page.locator("th[aria-sort]").waitFor({ state: "detached" });
  await row("spaces").getByRole("link").click();
  assert.equal(await page.locator("h1 .name").innerText(), HOSTILE);
  await page.getByRole("link", { name: "This page as JSON" }).click();
  assert.equal(JSON.parse(await page.locator("pre").innerText()).group, HOSTILE);

  // What happened to this group?
  await page.goto(`${url}/group?name=search`);
  const incident = page.locator(".incident");
  assert.deepEqual(await cells(incident), [["0", "800", "100", "700", "800"], ["1", "700", "50", "650", "700"]]);
  assert.match(await page.getByRole("img", { name: "the commit went" }).getAttribute("aria-label"), /from 1,000 to 150, with 1 step back/);
  assert.match(await page.locator(".legend").innerText(), /member went\s+incident/);
  await incident.getByText("As text").click();
  assert.match(await copy(incident), /Partition 1: before 700, after 50;[^]* UTC {2}1 member went[^]* UTC {2}Incident opened/);
  await page.locator(".plot").press("Home");
  assert.match(await page.locator(".readout").innerText(), /UTC · commit 1,000 · lag 800 · start 0 · end 1,800/);
  await page.keyboard.press("Enter");
  const chosen = page.locator("div.chosen");
  await chosen.waitFor();
  assert.match(await paste(await copy(chosen)), /partition 0: 100 -> 500/);
  await row("Incident opened").getByRole("link", { name: "Just before" }).click();
  await chosen.getByText("It went 700 back").waitFor();
  await page.locator("#timeline-command summary").click();
  assert.match(await paste(await copy(page.locator("#timeline-command"))), /Incident opened: rewound/);
  await inspect("group");

  // Acknowledging
  await page.goto(`${url}/group?name=overtaken`);
  await card("incident").locator("summary").press("Enter");
  await page.getByLabel("Reason").fill("<b>known</b>");
  await page.keyboard.press("Enter");
  await page.locator(".folded[data-kind=incident] > summary").click();
  await see(/Acknowledged as critical by ann until .*<b>known<\/b>/);
  await inspect("overtaken");

  // Can I do this safely?
  await raising;
  await page.goto(`${url}/plan`);
  await page.getByLabel("For how long").fill("36h");
  await page.keyboard.press("Enter");
  await see("would lose something in 1d 12h");
  await page.getByRole("checkbox", { name: "analytics" }).press("Space");
  await see("No: 1 of 1 group");
  assert.ok(await isFocused(page.getByRole("checkbox", { name: "analytics", checked: true })));
  await inspect("plan");
  const planned = await copy(page.locator("#answer"));
  await page.goto(`${url}/topic?name=clicks`);
  await page.locator("#facts").getByText("2h", { exact: true }).waitFor();
  await inspect("topic");
  for (const list of ["topics", "incidents", "cluster"]) {
    await page.goto(`${url}/${list}`);
    await inspect(list);
  }

  // The commands mend it. They come last, since each waits until its group has been quiet for a while.
  const printed = await Promise.all([hold, planned, `${restore} --execute`].map(paste));
  assert.deepEqual(printed.map((text) => text.match(/1 group (held|restored)/)?.[1]), ["held", "held", "restored"]);
  await please("check the restore");
  await page.goto(`${url}/`);
  await see("Nothing needs you now");
  await card("held", "two  spaces").locator("summary").first().click();
  assert.match(await paste(await copy(card("held", "two  spaces"))), /Plan: release 1 group/);
  await inspect("calm");
  await page.locator("#acks").getByRole("button", { name: "Take back" }).click();
  await see("1 thing needs you");

  // Outages
  await please("kill the broker");
  await card("blind").waitFor();
  assert.match(await page.locator(".card").first().innerText(), /No broker answers[^]*Start broker 0 first/);
  assert.match(await row("search").innerText(), /300\s+last known/);
  await page.locator("#age").getByText(/^([2-9]|\d\d)s ago/).waitFor();
  await inspect("kafka-down");
  await please("freeze the daemon");
  const alarm = page.getByRole("alert");
  await alarm.getByText(/does not answer in time. This page is as of .* UTC/).waitFor();
  await please("thaw the daemon");
  await alarm.waitFor({ state: "hidden" });
  await please("kill the daemon");
  await alarm.getByText("status 502").waitFor();
  proxy.close();
  proxy.closeAllConnections();
  await alarm.getByText("cannot be reached").waitFor();
  await card("blind").waitFor();
  await inspect("exporter-dead");
}

open().then(async (desk) => {
  try {
    await tour(desk);
  } catch (error) {
    console.log(error, await desk.page.locator("body").innerText());
    process.exitCode = 1;
  }
  await desk.close();
  process.exit();
});

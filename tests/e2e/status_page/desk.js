// What the person on call has: a browser behind a proxy with a path prefix, and a fresh shell.
"use strict";

const assert = require("node:assert/strict");
const { execFile } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const path = require("node:path");
const { promisify } = require("node:util");
const axe = require("axe-core");
const { chromium } = require("playwright-core");

const PREFIX = "/ops/watch";
const PATIENCE = 120_000;
const WIDE = { width: 1280, height: 900 };
const PHONE = { width: 360, height: 740 };

async function startProxy(problems) {
  const proxy = http.createServer((request, response) => {
    if (!request.url.startsWith(`${PREFIX}/`)) {
      problems.push(`a request outside the prefix: ${request.url}`);
      return response.writeHead(404).end();
    }
    const headers = { ...request.headers, host: process.env.DAEMON, connection: "close" };
    const address = `http://${process.env.DAEMON}${request.url.slice(PREFIX.length)}`;
    const onward = http.request(address, { method: request.method, headers }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    request.pipe(onward.on("error", () => response.writeHead(502).end("Bad Gateway")));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return proxy;
}

async function open() {
  const problems = [];
  const proxy = await startProxy(problems);
  const url = `http://127.0.0.1:${proxy.address().port}${PREFIX}`;
  const found = process.env.PATH.split(":").map((directory) => path.join(directory, "chromium"));
  const browser = await chromium.launch({
    executablePath: found.find(fs.existsSync),
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const context = await browser.newContext({
    viewport: WIDE,
    httpCredentials: { username: "ann", password: "secret" },
    permissions: ["clipboard-read", "clipboard-write"],
  });
  context.setDefaultTimeout(PATIENCE);
  const page = await context.newPage();
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || problems.push(`it asks for ${request.url()}`));

  /** Checks the page wide and light, then narrow and dark. With SCREENSHOTS, a directory, it keeps all four. */
  async function inspect(state) {
    const looks = [[WIDE, "light"], [PHONE, "dark"], ...(process.env.SCREENSHOTS ? [[WIDE, "dark"], [PHONE, "light"]] : [])];
    await page.evaluate(`window.axe || (() => { ${axe.source} })(), null`);
    for (const [size, colorScheme] of looks) {
      await page.setViewportSize(size);
      await page.emulateMedia({ colorScheme });
      const where = `${state}-${size === WIDE ? "wide" : "phone"}-${colorScheme}`;
      if (process.env.SCREENSHOTS) await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${where}.png`), fullPage: true });
      // Without `preload` it fetches nothing, which the page's policy would forbid.
      const violations = await page.evaluate(async () => (await axe.run({ preload: false, resultTypes: ["violations"] })).violations);
      problems.push(...violations.map(({ id, nodes }) => `${where}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`));
      const spills = await page.evaluate(() =>
        [document.documentElement, ...document.querySelectorAll(".sheet")].some((box) => box.scrollWidth > box.clientWidth),
      );
      if (spills) problems.push(`${where}: it scrolls sideways`);
    }
    await page.setViewportSize(WIDE);
    await page.emulateMedia({ colorScheme: "light" });
  }

  /** By keyboard, as everything can be. */
  async function copy(scope) {
    await scope.locator("pre").first().focus();
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await scope.getByText("Copied").waitFor();
    return page.evaluate(() => navigator.clipboard.readText());
  }

  async function close() {
    await browser.close();
    proxy.close();
    assert.deepEqual(problems, []);
  }

  return { page, url, proxy, inspect, copy, close };
}

/** Runs it where there is nothing but the programs and the reader's password. */
async function paste(command) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "home-"));
  fs.writeFileSync(path.join(home, "offsetwatch.password"), "secret");
  const options = { cwd: home, env: { HOME: home, PATH: process.env.SHELL_PATH }, timeout: PATIENCE };
  const { stdout, stderr } = await promisify(execFile)("bash", ["--norc", "-ec", command], options);
  console.log(`$ ${command}\n${stdout}${stderr}`);
  assert.doesNotMatch(stderr, /not told/);
  return stdout;
}

/** Has the test change the world. */
async function please(request) {
  console.log(`please ${request}`);
  await once(process.stdin, "data");
}

module.exports = { open, paste, please, PHONE, WIDE };

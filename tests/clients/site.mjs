// The site that the page's scenarios visit: the quickstart in $AUTORAG_HOME with more in it, served by $BINARY.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

const { BINARY, PATH, HOME, TZ, AUTORAG_HOME, AUTORAG_CACHE, AUTORAG_SEMANTIC } = process.env;

export function write(path, content) {
  mkdirSync(dirname(join(AUTORAG_HOME, path)), { recursive: true });
  writeFileSync(join(AUTORAG_HOME, path), content);
}

async function listen(answer) {
  const server = createServer(answer).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Each page is a list of lines. */
function pdf(pages, trailer = "") {
  const font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>";
  const kids = pages.map((_, index) => `${3 + 2 * index} 0 R`).join(" ");
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Kids[${kids}]/Count ${pages.length}/MediaBox[0 0 612 792]/Resources${font}>>`,
  ];
  for (const lines of pages) {
    const content = `BT /F 10 Tf 50 700 Td ${lines.map((line) => `(${line}) Tj 0 -12 Td`).join(" ")} ET`;
    objects.push(
      `<</Type/Page/Parent 2 0 R/Contents ${objects.length + 2} 0 R>>`,
      `<</Length ${content.length}>>stream\n${content}\nendstream`,
    );
  }
  let [file, table] = ["%PDF-1.7\n", ""];
  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const size = objects.length + 1;
  return `${file}xref\n0 ${size}\n0000000000 65535 f \n${table}trailer\n<</Size ${size}/Root 1 0 R${trailer}>>\nstartxref\n${file.length}\n%%EOF\n`;
}

function mail(number, headers, body, attachments = {}) {
  const files = Object.entries(attachments).map(
    ([name, content]) =>
      `Content-Type: application/pdf\nContent-Disposition: attachment; filename=${name}\nContent-Transfer-Encoding: base64\n\n${btoa(content)}`,
  );
  const parts = [`\n${body}`, ...files].map((part) => `--b\n${part}\n`).join("");
  const thread = `Subject: ${"Re: ".repeat(number)}The hedge\nMessage-ID: <${number}@hedge>\n${number ? `In-Reply-To: <${number - 1}@hedge>\n` : ""}`;
  write(`mail/${number}.eml`, `${headers}\n${thread}Content-Type: multipart/mixed; boundary=b\n\n${parts}--b--\n`);
}

/** Named and typed as a PDF. */
export const TRAP = "<!doctype html><script>alert(1)</script>";

const [olivia, ava] = ["Olivia Park <olivia@example.org>", "Ava Stone <ava@example.org>"];
mail(
  0,
  `From: ${olivia}\nTo: ${ava}\nCc: Noor Haddad <noor@example.org>\nDate: 30 Dec 2024 12:00 +0000`,
  "Shall we replant the hedge?",
);
mail(
  1,
  `From: ${ava}\nTo: ${olivia}\nDate: 2 Jan 2025 12:00 +0000`,
  "> Shall we replant the hedge?\n\nYes, the offer is attached.",
  {
    "offer.pdf": pdf([["Our offer."], ["Forty plants of hawthorn."]]),
    "trap.pdf": TRAP,
  },
);
mail(
  2,
  `From: ${olivia}\nTo: ${ava}\nDate: 3 Jan 2025 12:00 +0000`,
  "> Yes, the offer is attached.\n\nI would rather have laurel.",
);

const filler = (lines) => "A line of the filler that goes on a while.\n".repeat(lines);
const middle = `A home for a wombat.\n${filler(30)}It is the home of the wombat here.\n${filler(30)}So the wombat burrow is deep.\n`;
write("vault/Long.md", `First line.\n${filler(4000)}${middle}${filler(4000)}Wombat, the last line.\n`);
for (let number = 0; number < 163; number++) write(`vault/Birds/Bird ${number}.md`, `A wren warbles, ${number}.`);
write(
  "vault/Pantry.md",
  `# Shelves
Keep it **dry**. [잠금 모드](https://example.org/105120)가 (https://example.org/a_(b)), \`snake_case_name\` and [script](javascript:alert(1)).

| Jar | Where |
|---|:-:|
| a \\| b | [[House/Roof\\|the roof]] |

- rice
    - [x] beans

> [!warning] Mind
> the moths

\`\`\`
**raw** | text
\`\`\`
`,
);
write(
  "vault/survey.pdf",
  pdf([["A survey."], ["The gutters overflow on the north side whenever", "it rains for more than an hour."]]),
);
const key = `<${"ab".repeat(32)}>`;
write("vault/locked.pdf", pdf([["Hidden."]], `/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O${key}/U${key}>>`));

let held = null;
export const feeds = {
  /** Keeps the feed from answering until the returned function is called. */
  hold() {
    held = {};
    held.promise = new Promise((resolve) => (held.resolve = resolve));
    return held.resolve;
  },
};
const markup = "<img src=x onerror=alert(1)><script>alert(2)</script>";
const text = "🦉🦉 quokka <b>bold</b> javascript:alert(3) https://example.org/quokka?a=1&b=2.";
const items = Object.entries({
  "javascript:alert(4)": markup,
  "data:text/html,x": "Data",
  "obsidian://new?file=x": "Writer",
});
const services = await listen(async ({ url }, response) => {
  if (url.startsWith("/slack")) return response.end(JSON.stringify({ ok: false, error: "invalid_auth" }));
  if (url !== "/feed.json") return response.end("<!doctype html><html><body>Please sign in.</body></html>");
  await held?.promise;
  const entries = items.map(([url, title]) => ({ id: url, url, title, content_text: text }));
  response.end(JSON.stringify({ version: "https://jsonfeed.org/version/1.1", title: markup, items: entries }));
});

const config = JSON.parse(readFileSync(join(AUTORAG_HOME, "config.json"), "utf8"));
const feed = (path) => ({ connector: { feeds: [{ url: services + path }] } });
// What fails as a whole has a tag that nobody is granted, or each search would warn of it.
const broken = { tags: ["broken"] };
config.datasources.obsidian.instances = { default: {}, usb: { ...broken, connector: { vaultPath: "usb/Notes" } } };
config.datasources["mail-export"].connector.paths = ["mail", "old/Maildir"];
config.datasources.rss.instances = {
  default: {},
  strangers: feed("/feed.json"),
  blogs: { ...broken, ...feed("/blog?key=hunter2") },
};
config.datasources.slack = { ...broken, connector: { baseUrl: `${services}/slack` } };
write("config.json", JSON.stringify(config));

const env = { PATH, HOME, TZ, AUTORAG_HOME, AUTORAG_CACHE, AUTORAG_SEMANTIC, SLACK_BOT_TOKEN: "xoxb-hunter2" };
const options = { env, cwd: AUTORAG_HOME };
const token = (...whose) => JSON.parse(execFileSync(BINARY, ["token", "create", ...whose, "--json"], options)).token;
const OPERATOR = token("olga", "--operator");
export const AGENT = token("mira", "--profile", "agent");

const server = spawn(BINARY, ["serve", "--json", "--listen", "127.0.0.1:0"], {
  ...options,
  stdio: ["ignore", "pipe", "inherit"],
});
after(() => server.kill());
process.on("exit", () => server.kill());
const [first] = await once(createInterface(server.stdout), "line");
const PAGE = JSON.parse(first).url.replace(/\/$/, "");
Object.assign(process.env, { PAGE, OPERATOR });

const status = async () =>
  (await fetch(`${PAGE}/v1/status`, { headers: { authorization: `Bearer ${OPERATOR}` } })).json();
for (let tries = 0; ; tries++) {
  const { datasources } = await status();
  if (datasources.every((source) => source.state === "idle" && source.runs.length)) break;
  if (tries === 900) throw new Error(`the first refresh does not end: ${JSON.stringify(datasources)}`);
  await sleep(200);
}

/** A reverse proxy that serves the site below a prefix, and notes what is asked for outside it. */
export const proxy = { url: "", isCut: false, strays: [] };
const front = await listen((request, response) => {
  const { url, method, headers } = request;
  if (!url.startsWith("/team/search/")) proxy.strays.push(url);
  if (proxy.isCut) return response.writeHead(502).end("Bad gateway");
  const pass = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  request.pipe(
    forward(PAGE + url.replace("/team/search", ""), { method, headers }, pass).on("error", () => response.destroy()),
  );
});
proxy.url = `${front}/team/search`;

// What a kernel's page adds in the browser: buttons, the diff, the reference, metric help and contents.
(() => {
  const { src, dataset } = document.currentScript;
  const root = new URL("..", src);
  const $ = (selector) => document.querySelector(selector);
  const all = (selector) => [...document.querySelectorAll(selector)];

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  // Scripts, not fetch or modules: only they load from file://.
  const load = (path) =>
    new Promise((onload, onerror) => document.head.append(element("script", { src: new URL(path, root), onload, onerror })));
  let taskRequest;
  const task = () => (taskRequest ??= load(`tasks/${dataset.task}/shared.js`).then(() => window.sitegenTask));

  const button = (label, onclick) => element("button", { type: "button", onclick }, label);

  function toggle(label, change) {
    const made = button(label, () => made.press(made.getAttribute("aria-pressed") !== "true"));
    made.setAttribute("aria-pressed", false);
    made.press = (pressed) => {
      made.setAttribute("aria-pressed", pressed);
      change(pressed);
    };
    return made;
  }

  async function copy(text) {
    try {
      await navigator.clipboard.writeText(text);
      return true;
    } catch {
      // Plain http has no clipboard interface.
      const [focused, area] = [document.activeElement, element("textarea", { value: text })];
      area.style.position = "fixed";
      document.body.append(area);
      area.select();
      const copied = document.execCommand("copy");
      area.remove();
      focused.focus();
      return copied;
    }
  }

  function copyButton(label, text) {
    const made = button(label, async () => {
      made.textContent = (await copy(text())) ? "Copied" : "Couldn’t copy";
      setTimeout(() => (made.textContent = label), 1500);
    });
    made.setAttribute("aria-live", "polite");
    return made;
  }

  function markdown() {
    const plain = (node) =>
      [...node.childNodes].map((child) => (child.tagName === "SMALL" ? ` (${child.textContent})` : child.textContent)).join("");
    const text = (node) => plain(node).replace(/\s+/g, " ").trim().replace(/[\\`*_[\]<>|&~$#@]/g, "\\$&");
    const address = $("link[rel=canonical]")?.href ?? location.href.split("#")[0];
    const lines = [`**[${text($("h1"))}](<${address}>)** for ${text($(".eyebrow a"))}`, ""];
    lines.push(`**${text($(".verdict p"))}**: ${text($(".reason"))}`, "");
    all(".figures tr").forEach((row, index) => {
      const cells = [...row.cells].map(text);
      lines.push(`| ${cells.join(" | ")} |`);
      if (index === 0) lines.push(`|---|${"--:|".repeat(cells.length - 1)}`);
    });
    const findings = all("#findings + ul li").slice(0, 3);
    lines.push("", ...findings.map((item) => `- **${text(item.querySelector("b"))}.** ${text(item.querySelector("p"))}`));
    return `${lines.join("\n").replace(/\n{3,}/g, "\n\n").trim()}\n`;
  }

  async function diffListing(best) {
    const [{ bestSource }] = await Promise.all([task(), load("static/diff.js")]);
    const edits = window.sitegenDiff(bestSource, window.sitegenSource);
    const kinds = { "+": "added", "-": "removed", "…": "skipped", " ": "" };
    const lines = edits.map(([sign, text]) => element("span", { className: `line ${kinds[sign]}` }, `${sign} ${text}\n`));
    const changed = edits.some(([sign]) => sign === "+" || sign === "-");
    const caption = changed ? `Lines with − are only in ${best}, the task’s best; lines with + only here.` : `The same code as ${best}.`;
    const listing = element("pre", { className: "code diff", tabIndex: 0 }, element("code", {}, ...lines));
    return element("div", {}, element("p", { className: "note" }, caption), changed ? listing : "");
  }

  function addSourceButtons(file) {
    const { name, best } = file.dataset;
    const download = () => {
      const href = URL.createObjectURL(new Blob([window.sitegenSource], { type: "text/plain" }));
      element("a", { href, download: name }).click();
    };
    const toolbar = element("div", { className: "toolbar" }, element("span", {}, name));
    toolbar.append(copyButton("Copy", () => window.sitegenSource), button("Download", download));
    file.prepend(toolbar);
    if (!best) return;
    let request;
    const diff = toggle("Diff against the best", async (pressed) => {
      const listing = await (request ??= diffListing(best));
      listing.hidden = !pressed;
      $("#code").hidden = pressed;
      file.append(listing);
    });
    toolbar.append(diff);
    file.addEventListener("sitegen-reveal", () => {
      $("#code").hidden = false;
      if (request) diff.press(false);
    });
  }

  async function showReference() {
    const code = element("code", { innerHTML: (await task()).reference }); // escaped when the site was built
    $("#reference summary").after(element("pre", { className: "code", tabIndex: 0 }, code));
  }

  async function addToMetrics(blocks) {
    const [{ bestMetrics }] = await Promise.all([task(), load("data/metrics.js")]);
    for (const block of blocks) {
      const rival = bestMetrics[block.dataset.device];
      const best = rival?.id === dataset.id ? undefined : rival;
      for (const table of block.querySelectorAll("table")) {
        const group = table.caption.textContent;
        for (const row of table.rows) {
          const label = row.cells[0].textContent;
          const help = window.sitegenHelp[`${group}/${label}`];
          if (help) row.cells[0].append(element("small", {}, (row.title = help)));
          if (best) row.append(element("td", {}, best.values[group]?.[label] ?? "–"));
        }
        if (best) table.createTHead().insertRow().append(...["Metric", "This", "Best"].map((text) => element("th", {}, text)));
      }
      const caption = best ? `Best: ${block.dataset.device ? "the longest launch of" : "the best claim,"} ${best.name}.` : "";
      const explain = toggle("Explain metrics", (pressed) => block.classList.toggle("explained", pressed));
      block.before(element("div", { className: "toolbar" }, element("span", {}, caption), explain));
    }
  }

  function addContents() {
    const links = all("h2").map((heading) => {
      heading.id ||= heading.textContent.toLowerCase().replace(/[^a-z0-9]+/g, "-");
      return element("a", { href: `#${heading.id}` }, heading.textContent);
    });
    const contents = element("nav", { className: "contents" }, ...links);
    contents.setAttribute("aria-label", "On this page");
    $("main").append(contents);
  }

  $(".verdict").append(copyButton("Copy as Markdown", markdown));
  for (const command of all(".command")) command.after(copyButton("Copy command", () => command.textContent));
  if ($(".file")) addSourceButtons($(".file"));
  $("#reference")?.addEventListener("toggle", showReference, { once: true });
  if ($(".metrics table")) addToMetrics(all(".metrics:has(table)"));
  addContents();
})();

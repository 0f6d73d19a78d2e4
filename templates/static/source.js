// Line numbers and #L12 or #L12-L20 links for a page's main listing. They are added here to keep pages small.
(() => {
  const listing = document.querySelector("#code code");
  if (!listing) return;

  window.sitegenSource = listing.textContent;
  const marked = new Set([...listing.querySelectorAll("mark")].map((mark) => mark.id));
  for (const mark of listing.querySelectorAll("mark")) mark.replaceWith(...mark.childNodes);
  // No tag spans two lines. The numbers are drawn by CSS, so that a selection doesn't copy them.
  listing.innerHTML = listing.innerHTML
    .replace(/\n$/, "")
    .split("\n")
    .map((html, index) => {
      const id = `L${index + 1}`;
      const number = `<a href="#${id}" data-line="${index + 1}" tabindex="-1" aria-hidden="true"></a>`;
      return `<span class="line${marked.has(id) ? " marked" : ""}" id="${id}">${number}${html}\n</span>`;
    })
    .join("");
  const lines = [...listing.children];

  function range() {
    const match = location.hash.match(/^#L(\d+)(?:-L?(\d+))?$/);
    return match && [Number(match[1]), Number(match[2] ?? match[1])].sort((a, b) => a - b);
  }

  function select(scroll) {
    const [first, last] = range() ?? [0, 0];
    lines.forEach((line, index) => line.classList.toggle("selected", index + 1 >= first && index < last));
    if (scroll && first) {
      listing.dispatchEvent(new Event("sitegen-reveal", { bubbles: true }));
      lines[first - 1]?.scrollIntoView({ block: "center" });
    }
  }

  listing.addEventListener("click", (event) => {
    const line = Number(event.target.dataset.line);
    if (!line) return;
    event.preventDefault();
    const from = (event.shiftKey && range()?.[0]) || line;
    const hash = from === line ? `#L${line}` : `#L${Math.min(from, line)}-L${Math.max(from, line)}`;
    history.replaceState(null, "", hash);
    select(false);
  });
  addEventListener("hashchange", () => select(true));
  select(true);
})();

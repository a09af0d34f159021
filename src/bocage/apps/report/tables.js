// Sorting tables by a column, and showing the rows after the first dozen.

export function enableTables(root) {
  for (const button of root.querySelectorAll("table.sortable th button")) {
    button.addEventListener("click", () => sortBy(button.closest("th")));
  }
  for (const button of root.querySelectorAll("button.more")) {
    const table = button.previousElementSibling.querySelector("table");
    table.classList.add("brief");
    // A link to a row that is folded away unfolds the table.
    addEventListener("hashchange", () => {
      const target = table.querySelector(":target");
      if (!target || target.offsetParent) return;
      button.click();
      target.scrollIntoView();
    });
    button.addEventListener("click", () => {
      table.classList.remove("brief");
      table.querySelector("th button").focus({ preventScroll: true });
      button.remove();
    });
  }
}

function sortBy(head) {
  const numeric = head.classList.contains("number");
  const current = head.getAttribute("aria-sort");
  const rising = current ? current === "descending" : !numeric;
  for (const other of head.parentElement.children) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", rising ? "ascending" : "descending");
  const body = head.closest("table").tBodies[0];
  const sign = rising ? 1 : -1;
  const compare = (one, other) => {
    const [a, b] = [one, other].map((row) => row.cells[head.cellIndex]);
    if (!numeric) return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    // Cells without a number go last either way.
    return ("key" in b.dataset) - ("key" in a.dataset) || sign * (a.dataset.key - b.dataset.key) || 0;
  };
  body.append(...[...body.rows].sort(compare));
}

// Sorts a table by the column whose heading is pressed, and copies commands. All else works without
// a script.
const collator = new Intl.Collator("en", { numeric: true });

// A cell sorts by its data-value if it has one. Numbers come before text.
function compareCells(a, b) {
  const [x, y] = [a, b].map((cell) => cell.dataset.value ?? cell.textContent);
  const [xIsText, yIsText] = [x, y].map((key) => Number.isNaN(Number(key)));
  return xIsText - yIsText || (xIsText ? collator.compare(x, y) : x - y);
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const each of heading.parentNode.cells) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...heading.closest("table").rows].filter((row) => row !== heading.parentNode);
  const cell = (row) => row.cells[heading.cellIndex];
  const blank = (row) => (cell(row).dataset.value ?? cell(row).textContent) === "";
  rows.sort((a, b) => blank(a) - blank(b) || sign * compareCells(cell(a), cell(b)));
  for (const row of rows) row.parentNode.append(row);
}

// A page that is opened from a file or over plain HTTP may not use navigator.clipboard.
function copy(code, button) {
  getSelection().selectAllChildren(code);
  button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

for (const heading of document.querySelectorAll(".sortable th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  heading.addEventListener("click", () => sortBy(heading));
}

for (const code of document.querySelectorAll("pre > code")) {
  const button = document.createElement("button");
  button.textContent = "Copy";
  button.addEventListener("click", () => copy(code, button));
  code.after(button);
}

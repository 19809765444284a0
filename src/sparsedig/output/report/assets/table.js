// The sortable table of edges. It shows a page at a time, which keeps the slider quick.

const PAGE_ROWS = 25;
const NAME_COLUMNS = 2;
const headings = [{ name: "source", help: "" }, { name: "target", help: "" }, ...data.columns];
const listing = { edges: [], column: NAME_COLUMNS, descending: true, page: 0, whole: false };
const collator = new Intl.Collator(undefined, { numeric: true });

// A strength counts by its size, whatever its sign.
const ranked = (value, column) => (data.views && column === NAME_COLUMNS ? Math.abs(value) : value);

function sortKey(edge, column) {
  if (column < NAME_COLUMNS) return data.nodes[column ? edge.target : edge.source].name;
  const cell = edge.cells[column - NAME_COLUMNS];
  return cell === "" || Number.isNaN(Number(cell)) ? cell : ranked(Number(cell), column);
}

function sortedEdges(edges, column = NAME_COLUMNS, descending = true) {
  const compare = ([first], [second]) => {
    // Blank cells go last in both directions.
    if (first === "" || second === "") return (first === "") - (second === "");
    const numbers = typeof first === "number" && typeof second === "number";
    return (descending ? -1 : 1) * (numbers ? first - second : collator.compare(first, second));
  };
  const keyed = edges.map((edge) => [sortKey(edge, column), edge]);
  return keyed.sort(compare).map(([, edge]) => edge);
}

// A click anywhere on a row shows its evidence. The link is for the keyboard.
function edgeRow(edge) {
  const { source, target, cells, dashed } = edge;
  const [first, ...rest] = cells.filter((_, at) => !data.columns[at].unlisted);
  const label = `${first}${UNIT}. Evidence for ${data.nodes[source].name} to ${data.nodes[target].name}`;
  const link = html("a", { href: "#selection", "aria-label": label }, first || "?");
  const contents = [nodeButton(source), nodeButton(target), link, ...rest];
  const attributes = { "data-edge": pairKey(edge), ...(dashed ? { class: "noise" } : {}) };
  return html("tr", attributes, contents.map((each) => html("td", {}, each)));
}

function drawTable(changes) {
  const { edges, column, descending, whole } = Object.assign(listing, changes);
  const lastPage = Math.max(0, Math.ceil(edges.length / PAGE_ROWS) - 1);
  listing.page = clamp(listing.page, 0, lastPage);
  const first = whole ? 0 : listing.page * PAGE_ROWS;
  const rows = sortedEdges(edges, column, descending).slice(first, whole ? Infinity : first + PAGE_ROWS);
  find("#edges tbody").replaceChildren(...rows.map(edgeRow));
  find("#edges .scroller").hidden = !edges.length;
  document.querySelectorAll("#edges th").forEach((heading) => {
    const direction = descending ? "descending" : "ascending";
    heading.setAttribute("aria-sort", Number(heading.dataset.column) === column ? direction : "none");
  });
  find("#pages span").textContent = edges.length
    ? `${first + 1} to ${first + rows.length} of ${edges.length}`
    : "This graph has no edges.";
  find("#pages .buttons").hidden = lastPage === 0;
  find("#previous").disabled = listing.page === 0;
  find("#next").disabled = listing.page === lastPage;
}

headings.forEach(({ name, help, unlisted }, column) => {
  if (unlisted) return;
  find("#candidates thead tr").append(html("th", { scope: "col", title: help }, name));
  const button = html("button", { title: help }, name);
  button.addEventListener("click", () => {
    const largestFirst = column >= NAME_COLUMNS && !name.endsWith("p_value");
    const descending = column === listing.column ? !listing.descending : largestFirst;
    drawTable({ column, descending, page: 0 });
  });
  find("#edges thead tr").append(html("th", { scope: "col", "data-column": column }, button));
});
find("#previous").addEventListener("click", () => drawTable({ page: listing.page - 1 }));
find("#next").addEventListener("click", () => drawTable({ page: listing.page + 1 }));
window.addEventListener("beforeprint", () => drawTable({ whole: true }));
window.addEventListener("afterprint", () => drawTable({ whole: false }));
matchMedia("print").addEventListener("change", ({ matches }) => drawTable({ whole: matches }));

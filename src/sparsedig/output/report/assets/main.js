// The page's state, a budget and a selected node, and the controls that change it.

const MOST_MATCHES = 8;
const state = { k: data.views?.traces ? fewestEdges : mostEdges, selected: null };

function unpackEdge([route, colour, width, head, dashed, cells]) {
  const [source, target, ...curve] = data.routes[route];
  return { source, target, curve, colour: data.look.colours[colour][0], width, head, dashed, cells };
}

// For each budget, the targets whose parents differ from the budget before, with their new edges.
const changes = data.budgets.map((budget) =>
  budget.changes.map(([target, edges]) => [target, edges.map(unpackEdge)]),
);

function edgesAt(k) {
  const latest = new Map(changes.slice(0, k - fewestEdges + 1).flat());
  return [...latest.values()].flat();
}

function show(update) {
  const { k, selected } = Object.assign(state, update);
  const budget = data.budgets[k - fewestEdges];
  const edges = edgesAt(k);
  find("#slider").value = find("#exact").value = k;
  find("#summary").textContent = budget.summary;
  find("#certificate").textContent = budget.certificate;
  drawGraph(edges, selected);
  drawSelection(edges, selected);
  drawTable({ edges });
  markCurve(budget);
  if (data.views) markView(k, selected);
}

function showBudget(wanted) {
  const k = Number.isNaN(wanted) ? state.k : Math.round(wanted);
  show({ k: clamp(k, fewestEdges, mostEdges) });
}

function select(node) {
  show({ selected: node });
  reveal(node);
}

function drawSelection(edges, node) {
  const panel = find("#selection");
  if (node === null) {
    const hint = "Click a node, or find it by name, to see its parents and children.";
    panel.replaceChildren(html("p", { class: "hint" }, hint));
    return;
  }
  const own = edges.filter(({ source, target }) => source === node || target === node);
  const unoriented = own.filter((edge) => !edge.head);
  const ending = (end) => own.filter((edge) => edge.head && edge[end] === node);
  const relatives = (id, title, some) => {
    const items = sortedEdges(some).map(({ source, target, cells: [bits] }) =>
      html("li", {}, nodeButton(source === node ? target : source), bits && ` ${bits}${UNIT}`),
    );
    const heading = html("h3", {}, `${title}: ${items.length || "none"}`);
    return html("div", { id }, heading, html("ul", {}, items));
  };
  const clear = html("button", {}, "Clear");
  clear.addEventListener("click", () => show({ selected: null }));
  panel.replaceChildren(
    html("div", { class: "controls" }, html("h2", {}, data.nodes[node].name), clear),
    html(
      "div",
      { class: "relatives" },
      relatives("parents", "Parents", ending("target")),
      relatives("children", "Children", ending("source")),
      unoriented.length ? relatives("unoriented", "Linked, either way", unoriented) : [],
    ),
  );
}

// Marks the nodes whose names hold the query, and returns them, an exact match first.
function search() {
  const query = find("#search").value.trim().toLowerCase();
  const names = data.nodes.map(({ name }) => name.toLowerCase());
  const matching = names.map((name) => query !== "" && name.includes(query));
  nodeElements.forEach((element, node) => element.classList.toggle("match", matching[node]));
  const matches = [...names.keys()].filter((node) => matching[node]);
  matches.sort((first, second) => (names[second] === query) - (names[first] === query));
  const shown = matches.slice(0, MOST_MATCHES).map(nodeButton);
  if (matches.length > MOST_MATCHES) shown.push(`and ${matches.length - MOST_MATCHES} more`);
  if (query && !matches.length) shown.push("No node has that in its name.");
  find("#matches").replaceChildren(...shown);
  return matches;
}

for (const input of [find("#slider"), find("#exact")]) {
  assign(input, { min: fewestEdges, max: mostEdges });
}
find("#slider").addEventListener("input", (event) => showBudget(event.target.valueAsNumber));
find("#exact").addEventListener("change", (event) => showBudget(event.target.valueAsNumber));
chart.addEventListener("click", (event) => showBudget(budgetUnder(event)));
find("#search").addEventListener("input", search);
find("#search").addEventListener("keydown", (event) => {
  const [best] = event.key === "Enter" ? search() : [];
  if (best !== undefined) select(best);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") show({ selected: null });
});
document.addEventListener("click", (event) => {
  const named = event.target.closest("[data-node]");
  const node = named && Number(named.dataset.node);
  if (drawing.contains(event.target)) {
    if (!dragged) show({ selected: node });
  } else if (named) {
    select(node);
    // The button may be gone now, and keyboard focus would have gone with it.
    find("#selection").focus();
  }
});
find("#save-svg").addEventListener("click", () =>
  download(drawingAsSvg(), `network-k${state.k}.svg`),
);
find("#save-png").addEventListener("click", async () =>
  download(await drawingAsPng(), `network-k${state.k}.png`),
);

const listItems = (lines) => lines.map((line) => html("li", {}, line));
find("#warnings ul").append(...listItems(data.warnings));
find("#warnings").hidden = !data.warnings.length;
const pairRow = ({ ends, cells }) =>
  html("tr", {}, [...ends.map((node) => nodeButton(node)), ...cells].map((each) => html("td", {}, each)));
find("#pairs tbody").append(...data.pairs.map(pairRow));
find("#pairs .hint").append(data.unlistedPairs ? ` ${data.unlistedPairs} weaker are not shown.` : "");
find("#pairs").hidden = !data.pairs.length;
find("#method ul").append(...listItems(data.notes));
for (const [title, value] of data.settings) {
  find("#method dl").append(html("dt", {}, title), html("dd", {}, value));
}
find("#budget").hidden = find("#curve-section").hidden = fewestEdges === mostEdges;
if (data.views) setUpViews();
drawLegend(changes.flat().flatMap(([, edges]) => edges));
drawCurve();
show({});
fitView();

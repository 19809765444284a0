// The page's state, a budget and a selected node or edge, and the controls that change it.

const MOST_MATCHES = 8;
const openingK = data.views?.traces ? fewestEdges : mostEdges;
const state = { k: openingK, selected: null, edge: null };

function unpackEdge([route, colour, width, head, dashed, cells]) {
  const [source, target, ...curve] = data.routes[route];
  return { source, target, route, curve, colour: data.look.colours[colour], width, head, dashed, cells };
}

// For each budget, the targets whose parents differ from the budget before, with their new edges.
const changes = data.budgets.map((budget) =>
  budget.changes.map(([target, edges]) => [target, edges.map(unpackEdge)]),
);

function edgesAt(k) {
  const latest = new Map(changes.slice(0, k - fewestEdges + 1).flat());
  return [...latest.values()].flat();
}

function show(update, settled = true) {
  const { k, selected } = Object.assign(state, update);
  const budget = data.budgets[k - fewestEdges];
  const edges = edgesAt(k);
  find("#slider").value = find("#exact").value = k;
  find("#summary").textContent = budget.summary;
  find("#certificate").textContent = budget.certificate;
  find("#noise").textContent = budget.noise;
  drawGraph(edges, state);
  drawSelection(edges, state);
  drawTable({ edges });
  markCurve(budget);
  if (data.views) markView(k, selected);
  if (settled) remember(k);
}

// The address keeps k, for a reload or a bookmark.
function remember(k) {
  const hash = k === openingK ? "" : `#k=${k}`;
  try {
    if (hash !== location.hash) history.replaceState(null, "", location.href.split("#")[0] + hash);
  } catch {
    // A sandboxed frame has no address to change.
  }
}

const rememberedK = () => Number(location.hash.match(/^#k=(\d+)$/)?.[1] ?? state.k);

function showBudget(wanted, settled = true) {
  const k = Number.isNaN(wanted) ? state.k : Math.round(wanted);
  show({ k: clamp(k, fewestEdges, mostEdges) }, settled);
}

function select(choice) {
  show({ selected: null, edge: null, ...choice });
  if (state.selected !== null || state.edge !== null) find("#selection").scrollIntoView({ block: "nearest" });
}

function goTo(node) {
  select({ selected: node });
  reveal(node);
}

// Without case and accents. These letters have theirs built in.
const PLAIN = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss" };
const folded = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/\p{Mn}/gu, "").replace(/[øłđıß]/g, (letter) => PLAIN[letter]);
const foldedNames = data.nodes.map(({ name }) => folded(name));

// Marks the nodes whose names hold the query, and returns them, an exact match first.
function search() {
  const query = folded(find("#search").value.trim());
  const matching = foldedNames.map((name) => query !== "" && name.includes(query));
  nodeElements.forEach((element, node) => element.classList.toggle("match", matching[node]));
  const matches = [...matching.keys()].filter((node) => matching[node]);
  matches.sort((first, second) => (foldedNames[second] === query) - (foldedNames[first] === query));
  const shown = matches.slice(0, MOST_MATCHES).map(nodeButton);
  if (matches.length > MOST_MATCHES) shown.push(`and ${matches.length - MOST_MATCHES} more`);
  if (query && !matches.length) shown.push("No node has that in its name.");
  find("#matches").replaceChildren(...shown);
  return matches;
}

for (const input of [find("#slider"), find("#exact")]) {
  assign(input, { min: fewestEdges, max: mostEdges });
}
find("#slider").addEventListener("input", (event) => showBudget(event.target.valueAsNumber, false));
find("#slider").addEventListener("change", () => remember(state.k));
window.addEventListener("hashchange", () => showBudget(rememberedK()));
for (const box of [find("#delays"), find("#isolated")]) {
  box.addEventListener("change", () => {
    show({});
    drawLegend();
    if (view.fitted) fitView();
  });
}
find("#exact").addEventListener("change", (event) => showBudget(event.target.valueAsNumber));
chart.addEventListener("click", (event) => showBudget(budgetUnder(event)));
find("#search").addEventListener("input", search);
find("#search").addEventListener("keydown", (event) => {
  const [best] = event.key === "Enter" ? search() : [];
  if (best !== undefined) goTo(best);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") select({});
});
document.addEventListener("click", (event) => {
  const { node, edge } = event.target.closest("[data-node], [data-edge]")?.dataset ?? {};
  if (drawing.contains(event.target)) {
    if (dragged) return;
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(world.getScreenCTM().inverse());
    const near = !node && edgeNear(point, (matchMedia("(pointer: coarse)").matches ? 16 : 7) / view.scale);
    select(node ? { selected: Number(node) } : { edge: near ? pairKey(near) : null });
  } else if (node || edge) {
    event.preventDefault();
    if (node) goTo(Number(node));
    else select({ edge });
    // The button may be gone now, and keyboard focus would have gone with it.
    find("#selection").focus({ preventScroll: true });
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
find("#advice ul").append(...listItems(data.advice));
find("#advice").hidden = !data.advice.length;
find("#candidates tbody").append(...data.candidates.map(edgeRow));
find("#candidates .hint").prepend(mostEdges ? `These are not in the graph with k = ${mostEdges}. ` : "");
find("#candidates").hidden = !data.candidates.length;
if (data.advice.length) {
  // With no edge, the candidates and the advice are the result.
  find("#network").prepend(find("#candidates"), find("#advice"));
  find("#edges").hidden = true;
}
find("#allowed p").textContent = data.allowedFor;
find("#allowed ul").append(...listItems(data.notes));
find("#allowed").hidden = !data.allowedFor && !data.notes.length;
const [paragraph, , ...references] = data.methods.split("\n");
find("#paragraph p").textContent = paragraph;
find("#paragraph ul").append(...listItems(references));
find("#paragraph").hidden = !paragraph;
find("#noise").classList.toggle("used", data.budgets.some(({ noise }) => noise));
find("#source").textContent = data.source;
find("#delays").parentElement.hidden = data.delayColumn === null || !data.routes.length;
find("#isolated").parentElement.hidden = !data.routes.length && !data.pairs.length;
for (const [title, value] of data.settings) {
  find("#method dl").append(html("dt", {}, title), html("dd", {}, value));
}
find("#budget").hidden = find("#curve-section").hidden = fewestEdges === mostEdges;
if (data.views) setUpViews();
drawLegend();
drawCurve();
showBudget(rememberedK());
fitView();

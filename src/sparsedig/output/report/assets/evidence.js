// The panel for what is selected: a node's edges, or one edge's evidence.

const cellOf = ({ cells }, name) => cells[data.columns.findIndex((each) => each.key === name)] ?? "";

function drawSelection(edges, { selected, edge }) {
  const panel = find("#selection");
  if (selected === null && edge === null) {
    const hint = "Select a node for its parents and children, or an edge for its evidence.";
    panel.replaceChildren(html("p", { class: "hint" }, hint));
    return;
  }
  const clear = html("button", {}, "Clear");
  clear.addEventListener("click", () => {
    show({ selected: null, edge: null });
    panel.focus({ preventScroll: true });
  });
  const [title, ...contents] = edge === null ? nodeDetails(edges, selected) : edgeDetails(edges, edge);
  panel.replaceChildren(html("div", { class: "controls" }, html("h2", {}, title), clear), ...contents.flat());
}

function nodeDetails(edges, node) {
  const own = edges.filter(({ source, target }) => source === node || target === node);
  const unoriented = own.filter((edge) => !edge.head);
  const ending = (end) => own.filter((edge) => edge.head && edge[end] === node);
  const relative = (edge) => {
    const [pValue, chance] = [cellOf(edge, "p_value"), cellOf(edge, "probability")];
    const facts = [cellOf(edge, "sign"), pValue && `p = ${pValue}`, chance && `probability ${chance}`];
    return html(
      "li",
      edge.dashed ? { class: "noise" } : {},
      nodeButton(edge.source === node ? edge.target : edge.source),
      " ",
      html("a", { href: "#selection", "data-edge": pairKey(edge) }, `${edge.cells[0] || "?"}${UNIT}`),
      [...facts, edge.dashed && data.look.noise].filter(Boolean).map((fact) => `, ${fact}`),
    );
  };
  const relatives = (id, title, some) => {
    const weak = some.filter((edge) => edge.dashed).length;
    const noise = weak && !data.views ? `, of which ${weak} may be noise` : "";
    const heading = html("h3", {}, `${title}: ${some.length || "none"}${noise}`);
    return html("div", { id }, heading, html("ul", {}, sortedEdges(some).map(relative)));
  };
  return [
    data.nodes[node].name,
    data.nodes[node].covariate ? html("p", {}, "A covariate: every target's model holds its past.") : [],
    relatives("parents", "Parents", ending("target")),
    relatives("children", "Children", ending("source")),
    unoriented.length ? relatives("unoriented", "Linked, either way", unoriented) : [],
  ];
}

function edgeDetails(edges, key) {
  const [source, target] = key.split(",").map(Number);
  const named = (each) => pairKey(each) === key;
  const drawn = edges.find(named);
  const edge = drawn ?? data.candidates.find(named);
  const title = [nodeButton(source), edge?.head === 0 ? " — " : " → ", nodeButton(target)];
  if (!edge) return [title, html("p", {}, "This is no edge of the graph on show.")];
  const values = data.columns.flatMap(({ name, help }, at) =>
    edge.cells[at]
      ? html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, edge.cells[at]), html("td", {}, help))
      : [],
  );
  const caution = drawn ? edge.dashed && `This edge: ${data.look.noise}.` : "This pair was left out of the graph.";
  return [
    title,
    caution ? html("p", { class: "caution" }, caution) : [],
    html("table", { id: "values" }, values),
    drawn ? effectDetails(key) : [],
    profileDetails(key, Number(cellOf(edge, "lag"))),
  ];
}

function effectDetails(key) {
  const { effects, noEffect } = data.evidence;
  if (!effects[key]) return noEffect ? [html("p", { class: "hint" }, noEffect)] : [];
  const { text, chart, rows } = effects[key];
  const row = (cells, at) => html("tr", {}, cells.map((cell) => html(at ? "td" : "th", {}, cell)));
  return html(
    "div",
    { id: "effect" },
    html("h3", {}, state.k === mostEdges ? "Effect" : `Effect, in the graph with k = ${mostEdges}`),
    html("p", {}, text),
    chart ? lineChart(chart, "The effect") : [],
    rows ? html("div", { class: "scroller" }, html("table", {}, rows.map(row))) : [],
    html("p", { class: "hint" }, "Intervals do not allow for the selection of edges."),
  );
}

function profileDetails(key, lag) {
  const { profiles, step, delayTitle: title } = data.evidence;
  const y = profiles[key];
  if (!y?.length) return [];
  const x = y.map((_, at) => step * (at + 1));
  return html(
    "div",
    { id: "profile" },
    html("h3", {}, "Delay profile"),
    html("p", {}, "The correlation of the two series, each freed of its own last steps."),
    lineChart({ title, x, y, marked: lag - 1 }, "The correlation at each delay"),
  );
}

// `lower` and `upper` bound a band, `level` is a dashed line, and `marked` is a point's index.
function lineChart({ title, x, y, lower = [], upper = [], level = 0, marked = -1 }, label) {
  const { left, right, bottom } = plotArea;
  const all = [...y, ...lower, ...upper, level].filter(Number.isFinite);
  const [low, high] = [Math.min(...all), Math.max(...all)];
  const toX = (value) => between(left, right, (value - x[0]) / (x.at(-1) - x[0] || 1));
  const toY = (value) => between(bottom, 8, (value - low) / (high - low || 1));
  const points = (values) => values.flatMap((value, at) => (value === null ? [] : [[toX(x[at]), toY(value)]]));
  const below = (at, depth, text) => svg("text", { x: at, y: bottom + depth, "text-anchor": "middle" }, text);
  return svg(
    "svg",
    { class: "chart", viewBox: "0 0 440 185", role: "img", "aria-label": label },
    gridLines(low, high > low ? high : low + 1, toY),
    roundTicks(x[0], x.at(-1), x[1] - x[0] || x[0]).map((value) => below(toX(value), 17, String(value))),
    below((left + right) / 2, 33, title),
    svg("polygon", { points: [...points(lower), ...points(upper).reverse()].join(" "), fill: curveColour, opacity: 0.2 }),
    svg("line", { x1: left, x2: right, y1: toY(level), y2: toY(level), stroke: boundColour, "stroke-dasharray": "4 3" }),
    svg("polyline", { points: points(y).join(" "), fill: "none", stroke: curveColour, "stroke-width": 2 }),
    marked in y ? svg("circle", { cx: toX(x[marked]), cy: toY(y[marked]), r: 4.5, fill: markColour }) : [],
  );
}

// The network as SVG. Its look is in attributes, not in the style sheet, so a copy stands alone.

const FONT = "Helvetica, Arial, sans-serif";
const drawing = find("#drawing");
const edgeLayer = svg("g");
const delayLayer = svg("g", { id: "delay-labels", "font-size": data.look.delaySize, fill: data.look.ink });
const nodeElements = data.nodes.map(nodeElement);
const world = svg(
  "g",
  {
    "font-family": FONT,
    "font-size": data.look.fontSize,
    "text-anchor": "middle",
    "text-rendering": "geometricPrecision",
  },
  svg("g", {}, data.pairs.map(pairElement)),
  edgeLayer,
  delayLayer,
  svg("g", {}, nodeElements),
);
drawing.append(world);

const edgeElements = new Map();
let drawnEdges = new Set();

function nodeElement({ name, lines, covariate, centre: [x, y], half: [width, height] }, node) {
  const { border, ink, fontSize, lineHeight } = data.look;
  const baseline = y + 0.35 * fontSize - ((lines.length - 1) * lineHeight) / 2;
  const box = { x: x - width, y: y - height, width: 2 * width, height: 2 * height };
  const outline = covariate ? { stroke: ink, "stroke-dasharray": "4 3" } : { stroke: border };
  return svg(
    "g",
    { class: "node", "data-node": node },
    svg("title", {}, name),
    svg("rect", { ...box, ...outline, rx: 5, "stroke-width": 0.8 }),
    lines.map((line, row) => svg("text", { x, y: baseline + row * lineHeight }, line)),
  );
}

function pairElement({ ends, cells, curve: [start, control, end] }) {
  const [stroke, width] = data.look.pair;
  const names = ends.map((node) => data.nodes[node].name).join(" and ");
  return svg(
    "path",
    { class: "pair", d: `M${start}Q${control} ${end}`, fill: "none", stroke, "stroke-width": width },
    svg("title", {}, `${names} move together: r = ${cells[0]}`),
  );
}

function edgeElement({ source, target, curve, colour, width, head, dashed, cells }) {
  const [start, control, [x, y]] = curve;
  const scale = head / (Math.hypot(control[0] - x, control[1] - y) || 1);
  const [backX, backY] = [(control[0] - x) * scale, (control[1] - y) * scale];
  const names = [source, target].map((node) => data.nodes[node].name);
  const faint = dashed ? { "stroke-opacity": data.look.noiseOpacity } : {};
  const point = (back, side) =>
    [x + back * backX - side * backY, y + back * backY + side * backX].map((n) => n.toFixed(1));
  return svg(
    "g",
    { class: "edge", "data-source": source, "data-target": target, stroke: colour, ...faint },
    svg("title", {}, `${names.join(head ? " → " : " — ")}: ${cells[0]}${UNIT}`),
    svg("path", {
      d: `M${start}Q${control} ${point(0.9, 0)}`,
      fill: "none",
      "stroke-width": width,
      "stroke-dasharray": dashed ? `${4 * width} ${3 * width}` : "none",
    }),
    svg("path", {
      d: `M${x},${y}L${point(1, 0.4)}L${point(1, -0.4)}Z`,
      fill: dashed ? data.look.paper : colour,
      "stroke-width": head ? 0.7 : 0,
    }),
  );
}

const pointAlong = ([start, control, end], t) =>
  [0, 1].map((axis) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t * t * end[axis]);

// The edge on show that passes nearest to a point, if any is within reach. A line is thin to hit.
function edgeNear({ x, y }, reach) {
  let [nearest, least] = [null, reach];
  for (const edge of drawnEdges) {
    const [[startX, startY], , [endX, endY]] = edge.curve;
    const steps = clamp(Math.ceil(Math.hypot(endX - startX, endY - startY) / reach) * 2, 8, 400);
    for (let step = 0; step <= steps; step++) {
      const [atX, atY] = pointAlong(edge.curve, step / steps);
      const distance = Math.hypot(atX - x, atY - y);
      if (distance < least) [nearest, least] = [edge, distance];
    }
  }
  return nearest;
}

function delayLabel(edge) {
  const [x, y] = data.labelPlaces[edge.route];
  const [text, size] = [edge.cells[data.delayColumn], data.look.delaySize];
  const width = size * (0.6 * text.length + 0.3);
  const box = { x: x - width / 2, y: y - size / 2, width, height: size, rx: 3, fill: data.look.paper };
  const near = edgeElements.get(edge).classList.contains("near") ? { class: "near" } : {};
  return text ? svg("g", near, svg("rect", box), svg("text", { x, y: y + 0.35 * size }, text)) : [];
}

// Touches only what differs from the graph on show, which keeps the slider quick.
function drawGraph(edges, { selected, edge: chosen }) {
  const [source, target] = chosen?.split(",").map(Number) ?? [];
  const wanted = new Set(edges);
  for (const edge of drawnEdges) if (!wanted.has(edge)) edgeElements.get(edge).remove();
  const linked = new Set(data.pairs.flatMap(({ ends }) => ends));
  const near = new Set([selected, source, target]);
  for (const edge of edges) {
    if (!edgeElements.has(edge)) edgeElements.set(edge, edgeElement(edge));
    const element = edgeElements.get(edge);
    if (!drawnEdges.has(edge)) edgeLayer.append(element);
    const touches =
      edge.source === selected || edge.target === selected || (edge.source === source && edge.target === target);
    element.classList.toggle("near", touches);
    linked.add(edge.source).add(edge.target);
    if (touches) near.add(edge.source).add(edge.target);
  }
  drawnEdges = wanted;
  delayLayer.replaceChildren(...(find("#delays").checked ? edges.flatMap(delayLabel) : []));

  const { ink, isolatedInk, fill, paper } = data.look;
  const hides = !find("#isolated").checked && linked.size > 0;
  nodeElements.forEach((element, node) => {
    const colour = linked.has(node) ? ink : isolatedInk;
    if (element.getAttribute("fill") !== colour) {
      element.setAttribute("fill", colour);
      element.children[1].setAttribute("fill", linked.has(node) ? fill : paper);
    }
    const hidden = hides && !linked.has(node) && !near.has(node);
    if (hidden) element.setAttribute("display", "none");
    else element.removeAttribute("display");
    element.classList.toggle("near", near.has(node));
    element.classList.toggle("selected", node === selected);
  });
  drawing.classList.toggle("focused", selected !== null || chosen !== null);
}

// The box around some nodes and points, with a margin.
function boundsOf(nodes, more = []) {
  const corners = nodes.flatMap((node) => {
    const { centre, half } = data.nodes[node];
    return [-1, 1].map((side) => [centre[0] + side * half[0], centre[1] + side * half[1]]);
  });
  const [[x, right], [y, bottom]] = [0, 1].map((axis) => {
    const values = [...corners, ...more].map((point) => point[axis]);
    return [Math.min(...values) - 8, Math.max(...values) + 8];
  });
  return { x, y, width: right - x, height: bottom - y };
}

function shownBounds() {
  const shown = [...nodeElements.keys()].filter((node) => !nodeElements[node].hasAttribute("display"));
  if (shown.length === nodeElements.length) return data.bounds;
  return boundsOf(shown, [...drawnEdges, ...data.pairs].map(({ curve }) => pointAlong(curve, 0.5)));
}

// The network as SVG. Its look is in attributes, not in the style sheet, so a copy stands alone.

const drawing = find("#drawing");
const edgeLayer = svg("g");
const nodeElements = data.nodes.map(nodeElement);
const world = svg(
  "g",
  {
    "font-family": "Helvetica, Arial, sans-serif",
    "font-size": data.look.fontSize,
    "text-anchor": "middle",
    "text-rendering": "geometricPrecision",
  },
  svg("g", {}, data.pairs.map(pairElement)),
  edgeLayer,
  svg("g", {}, nodeElements),
);
drawing.append(world);

const edgeElements = new Map();
let drawnEdges = new Set();

function nodeElement({ name, lines, centre: [x, y], half: [width, height] }, node) {
  const { border, fontSize, lineHeight } = data.look;
  const baseline = y + 0.35 * fontSize - ((lines.length - 1) * lineHeight) / 2;
  const box = { x: x - width, y: y - height, width: 2 * width, height: 2 * height };
  return svg(
    "g",
    { class: "node", "data-node": node },
    svg("title", {}, name),
    svg("rect", { ...box, rx: 5, stroke: border, "stroke-width": 0.8 }),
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
  const point = (back, side) =>
    [x + back * backX - side * backY, y + back * backY + side * backX].map((n) => n.toFixed(1));
  return svg(
    "g",
    { class: "edge", "data-source": source, "data-target": target, stroke: colour },
    svg("title", {}, `${names.join(head ? " → " : " — ")}: ${cells[0]}${UNIT}`),
    svg("path", {
      d: `M${start}Q${control} ${point(0.9, 0)}`,
      fill: "none",
      "stroke-width": width,
      "stroke-dasharray": dashed ? `${4 * width} ${3 * width}` : "none",
    }),
    svg("path", {
      d: `M${x},${y}L${point(1, 0.4)}L${point(1, -0.4)}Z`,
      fill: dashed ? "white" : colour,
      "stroke-width": head ? 0.7 : 0,
    }),
  );
}

// Touches only what differs from the graph on show, which keeps the slider quick.
function drawGraph(edges, selected) {
  const wanted = new Set(edges);
  for (const edge of drawnEdges) if (!wanted.has(edge)) edgeElements.get(edge).remove();
  const linked = new Set(data.pairs.flatMap(({ ends }) => ends));
  const near = new Set([selected]);
  for (const edge of edges) {
    if (!edgeElements.has(edge)) edgeElements.set(edge, edgeElement(edge));
    const element = edgeElements.get(edge);
    if (!drawnEdges.has(edge)) edgeLayer.append(element);
    const touches = edge.source === selected || edge.target === selected;
    element.classList.toggle("near", touches);
    linked.add(edge.source).add(edge.target);
    if (touches) near.add(edge.source).add(edge.target);
  }
  drawnEdges = wanted;

  const { ink, isolatedInk, fill } = data.look;
  nodeElements.forEach((element, node) => {
    const colour = linked.has(node) ? ink : isolatedInk;
    if (element.getAttribute("fill") !== colour) {
      element.setAttribute("fill", colour);
      element.children[1].setAttribute("fill", linked.has(node) ? fill : "white");
    }
    element.classList.toggle("near", near.has(node));
    element.classList.toggle("selected", node === selected);
  });
  drawing.classList.toggle("focused", selected !== null);
}

const legendKey = (border, label) =>
  html("span", {}, html("i", { style: `border-top: ${border}` }), label);

function drawLegend(allEdges) {
  const used = new Set(allEdges.map((edge) => edge.colour));
  const [plain] = data.look.colours.at(-1);
  const signed = [...used].some((colour) => colour !== plain);
  const keys = data.look.colours
    .filter(([colour, name]) => name && signed && used.has(colour))
    .map(([colour, name]) => legendKey(`2px solid ${colour}`, name));
  const wider = data.views ? "wider: larger" : "wider: more bits";
  const noise = data.views?.noise ?? data.look.noise;
  if (allEdges.length) keys.unshift(legendKey(`4px solid ${plain}`, wider));
  if (allEdges.some((edge) => edge.dashed)) keys.push(legendKey(`2px dashed ${plain}`, noise));
  if (allEdges.some((edge) => !edge.head)) keys.push(html("span", {}, data.look.unoriented));
  const [pale, , together] = data.look.pair;
  if (data.pairs.length) keys.push(legendKey(`2px solid ${pale}`, together));
  find("#legend").append(...keys);
}

// The whole graph on show, whatever the zoom and the selection.
function drawingAsSvg() {
  const { x, y, width, height } = data.bounds;
  const copy = world.cloneNode(true);
  copy.removeAttribute("transform");
  const paper = svg("rect", { ...data.bounds, fill: "white" });
  const root = svg("svg", { width, height, viewBox: `${x} ${y} ${width} ${height}` }, paper, copy);
  return new Blob([new XMLSerializer().serializeToString(root)], { type: "image/svg+xml" });
}

async function drawingAsPng() {
  const { width, height } = data.bounds;
  const image = html("img", { src: URL.createObjectURL(drawingAsSvg()) });
  await image.decode();
  const scale = Math.min(4, 4096 / Math.max(width, height));
  const size = { width: Math.ceil(width * scale), height: Math.ceil(height * scale) };
  const canvas = html("canvas", size);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function download(blob, name) {
  const link = html("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

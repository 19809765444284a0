// The information curve, with a mark at the budget on show.

const chart = find("#curve");
const plotArea = { left: 48, right: 424, top: 22, bottom: 148 };
const fewestEdges = data.budgets[0].k;
const mostEdges = data.budgets.at(-1).k;
const [markColour, curveColour, boundColour] = data.look.colours;
const [lowest, highest] = data.views?.range ?? data.curveRange;
const mark = svg("circle", { r: 4.5, fill: markColour });
const markLine = svg("line", { y1: plotArea.top, y2: plotArea.bottom, stroke: markColour });

const between = (from, to, share) => from + (to - from) * share;
// A segment takes up a stretch of the axis, where a budget or a window is a point.
const halfStep = data.views?.stepped ? 0.5 : 0;
const [firstK, lastK] = [fewestEdges - halfStep, mostEdges + halfStep];
const chartX = (k) => between(plotArea.left, plotArea.right, (k - firstK) / (lastK - firstK || 1));
const chartY = (bits) => between(plotArea.bottom, plotArea.top, (bits - lowest) / (highest - lowest));

function roundTicks(low, high, smallestStep) {
  const rough = Math.max((high - low) / 5, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, count) => Number(((first + count) * step).toPrecision(6)));
}

function curveLine(key, attributes) {
  const points = data.budgets
    .filter((budget) => budget[key] !== null)
    .map((budget) => [chartX(budget.k), Math.max(chartY(budget[key]), -1e4)]);
  return svg("polyline", { points: points.join(" "), fill: "none", ...attributes });
}

const gridLines = (low, high, toY) =>
  roundTicks(low, high, 0).flatMap((value) => [
    svg("line", { class: "grid", x1: plotArea.left, x2: plotArea.right, y1: toY(value), y2: toY(value) }),
    svg("text", { x: plotArea.left - 8, y: toY(value) + 4, "text-anchor": "end" }, String(value)),
  ]);

function drawCurve() {
  const { left, right, top, bottom } = plotArea;
  chart.append(...gridLines(lowest, highest, chartY));
  if (data.views) {
    const ends = [[0, left, "start"], [1, right, "end"]];
    const tick = ([at, x, side]) =>
      svg("text", { x, y: bottom + 17, "text-anchor": side }, data.views.ticks?.[at] ?? "");
    chart.append(...ends.map(tick), traceLayer, assign(markLine, { stroke: data.look.ink }));
    return;
  }
  for (const k of roundTicks(fewestEdges, mostEdges, 1)) {
    chart.append(svg("text", { x: chartX(k), y: bottom + 17, "text-anchor": "middle" }, String(k)));
  }
  if (data.budgets.some((budget) => !budget.proved)) {
    const cut = data.budgets.some(({ bound }) => bound === null || bound > highest);
    const frame = { x: 0, y: top - 2, width: 440, height: bottom - top + 4 };
    const dashes = { stroke: boundColour, "stroke-dasharray": "4 3", "clip-path": "url(#frame)" };
    chart.append(
      svg("clipPath", { id: "frame" }, svg("rect", frame)),
      curveLine("bound", dashes),
      svg("text", { x: left, y: 12 }, `- - upper bound${cut ? " (leaves the chart)" : ""}`),
    );
  }
  chart.append(
    svg("text", { x: right, y: 12, "text-anchor": "end" }, `chosen: k = ${mostEdges}`),
    curveLine("information", { stroke: curveColour, "stroke-width": 2 }),
    markLine,
    mark,
  );
}

function markCurve({ k, information }) {
  assign(markLine, { x1: chartX(k), x2: chartX(k) });
  assign(mark, { cx: chartX(k), cy: chartY(information ?? 0) });
}

function budgetUnder({ clientX, clientY }) {
  const { x } = new DOMPoint(clientX, clientY).matrixTransform(chart.getScreenCTM().inverse());
  return between(firstK, lastK, (x - plotArea.left) / (plotArea.right - plotArea.left));
}

// The legend, and the drawing as an image that holds it.

const KEY = { symbol: 30, gap: 18, height: 19, fontSize: 11 };
const legendKeys = () => [...data.legend, ...(find("#delays").checked ? [data.delayKey] : [])];

// A line or a box, 24 wide, around y = 0.
function keySymbol({ colour, width, dashed, fill }) {
  const line = { stroke: colour, "stroke-width": width, "stroke-dasharray": dashed ? "4 3" : "none" };
  if (fill) return svg("rect", { x: 1, y: -6, width: 22, height: 12, rx: 3, fill, ...line });
  return svg("line", { x1: 0, x2: 24, ...line });
}

function legendKey(key) {
  const symbol = svg("svg", { viewBox: "0 -7 24 14", "aria-hidden": true }, keySymbol(key));
  return html("span", {}, key.width ? symbol : [], key.label);
}

const drawLegend = () => find("#legend").replaceChildren(...legendKeys().map(legendKey));

// The keys in rows, and the size that they take.
function legendImage(room) {
  const ruler = html("canvas").getContext("2d");
  ruler.font = `${KEY.fontSize}px ${FONT}`;
  let [x, y, widest] = [0, KEY.height / 2, 0];
  const keys = legendKeys().map((key) => {
    const indent = key.width ? KEY.symbol : 0;
    const width = indent + ruler.measureText(key.label).width;
    if (x && x + width > room) [x, y] = [0, y + KEY.height];
    const label = svg("text", { x: indent, y: 4 }, key.label);
    const image = svg("g", { transform: `translate(${x} ${y})` }, keySymbol(key), label);
    widest = Math.max(widest, x + width);
    x += width + KEY.gap;
    return image;
  });
  const look = { id: "legend", "font-family": FONT, "font-size": KEY.fontSize, fill: data.look.ink };
  return [svg("g", look, keys), widest, keys.length ? y + KEY.height : 0];
}

// The whole graph on show, whatever the zoom and the selection.
function drawingAsSvg() {
  const { x, y, width, height } = shownBounds();
  // The legend of a large graph grows with it, to stay legible when the whole is in view.
  const scale = Math.max(1, width / 900);
  const [legend, across, down] = legendImage(Math.max(width / scale - 16, 340));
  const size = { width: Math.max(width, scale * across + 16), height: height + scale * down };
  const left = x - (size.width - width) / 2;
  const place = `translate(${x + (width - scale * across) / 2} ${y + height}) scale(${scale})`;
  const copy = world.cloneNode(true);
  copy.removeAttribute("transform");
  const root = svg(
    "svg",
    { ...size, viewBox: `${left} ${y} ${size.width} ${size.height}` },
    svg("rect", { x: left, y, ...size, fill: data.look.paper }),
    copy,
    assign(legend, { transform: place }),
  );
  return new Blob([new XMLSerializer().serializeToString(root)], { type: "image/svg+xml" });
}

async function drawingAsPng() {
  const image = html("img", { src: URL.createObjectURL(drawingAsSvg()) });
  await image.decode();
  const { naturalWidth: width, naturalHeight: height } = image;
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

// Pan and zoom, by mouse, finger and keyboard.

const LARGEST_FITTED_SCALE = 1.7;
// The point of the drawing that is in the middle of the frame, and pixels for each unit.
const view = { x: 0, y: 0, scale: 1, fitted: true };

function moveView(changes) {
  Object.assign(view, { fitted: false }, changes);
  const { x, y, scale } = view;
  const middle = `${drawing.clientWidth / 2} ${drawing.clientHeight / 2}`;
  world.setAttribute("transform", `translate(${middle}) scale(${scale}) translate(${-x} ${-y})`);
}

function framing({ x, y, width, height }) {
  const scale = Math.min(drawing.clientWidth / (width + 16), drawing.clientHeight / (height + 16));
  return { x: x + width / 2, y: y + height / 2, scale: Math.min(scale, LARGEST_FITTED_SCALE) };
}

const fitView = () => moveView({ ...framing(data.bounds), fitted: true });
const pan = (x, y) => moveView({ x: view.x + x / view.scale, y: view.y + y / view.scale });

// The point at this offset from the middle of the frame stays where it is.
function zoom(factor, x = 0, y = 0) {
  const scale = clamp(view.scale * factor, framing(data.bounds).scale / 2, 6);
  const shift = 1 / view.scale - 1 / scale;
  moveView({ scale, x: view.x + x * shift, y: view.y + y * shift });
}

// Bring a node into the frame at a legible size, unless it is there already.
function reveal(node) {
  const [x, y] = data.nodes[node].centre;
  const inside =
    Math.abs(x - view.x) * view.scale < drawing.clientWidth / 2 &&
    Math.abs(y - view.y) * view.scale < drawing.clientHeight / 2;
  if (!inside || view.scale < 0.65) moveView({ x, y, scale: Math.max(view.scale, 0.9) });
}

let press = null;
let dragged = false;
drawing.addEventListener("pointerdown", (event) => {
  press = event;
  dragged = false;
});
drawing.addEventListener("pointermove", (event) => {
  if (press?.pointerId !== event.pointerId || !event.buttons) return;
  const [x, y] = [press.clientX - event.clientX, press.clientY - event.clientY];
  // A hand that trembles during a click has not dragged.
  if (!dragged && Math.hypot(x, y) < 4) return;
  drawing.setPointerCapture(event.pointerId);
  dragged = true;
  press = event;
  pan(x, y);
});
window.addEventListener("pointerup", () => (press = null));

drawing.addEventListener(
  "wheel",
  (event) => {
    // Where the page itself scrolls, the plain wheel is left to do that.
    if (document.documentElement.scrollHeight > innerHeight + 1 && !event.ctrlKey) return;
    event.preventDefault();
    const { left, top, width, height } = drawing.getBoundingClientRect();
    const factor = Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 10 : 2), -250, 250) / 1000);
    zoom(factor, event.clientX - left - width / 2, event.clientY - top - height / 2);
  },
  { passive: false },
);

const viewKeys = {
  ArrowLeft: () => pan(-60, 0),
  ArrowRight: () => pan(60, 0),
  ArrowUp: () => pan(0, -60),
  ArrowDown: () => pan(0, 60),
  "+": () => zoom(1.4),
  "=": () => zoom(1.4),
  "-": () => zoom(1 / 1.4),
  0: fitView,
};
drawing.addEventListener("keydown", (event) => {
  if (!(event.key in viewKeys) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  viewKeys[event.key]();
});
find("#zoom-in").addEventListener("click", viewKeys["+"]);
find("#zoom-out").addEventListener("click", viewKeys["-"]);
find("#zoom-fit").addEventListener("click", fitView);
new ResizeObserver(() => (view.fitted ? fitView() : moveView({}))).observe(drawing);

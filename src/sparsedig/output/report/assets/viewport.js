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

const fitView = () => moveView({ ...framing(shownBounds()), fitted: true });
const pan = (x, y) => moveView({ x: view.x + x / view.scale, y: view.y + y / view.scale });

// The point at this offset from the middle of the frame stays where it is.
function zoom(factor, x = 0, y = 0) {
  const scale = clamp(view.scale * factor, framing(data.bounds).scale / 2, 6);
  const shift = 1 / view.scale - 1 / scale;
  moveView({ scale, x: view.x + x * shift, y: view.y + y * shift });
}

function withNeighbours(node) {
  const own = [...drawnEdges].filter(({ source, target }) => source === node || target === node);
  return boundsOf([node, ...own.flatMap(({ source, target }) => [source, target])]);
}

// Moves as little as it takes to hold the node and its neighbours, or the node once they outgrow the frame.
function keepInView(node) {
  const [across, down] = [drawing.clientWidth / view.scale, drawing.clientHeight / view.scale];
  for (const { x, y, width, height } of [withNeighbours(node), boundsOf([node])]) {
    const held = (at, start, length, room) =>
      length > room ? start + length / 2 : clamp(at, start + length - room / 2, start + room / 2);
    moveView({ x: held(view.x, x, width, across), y: held(view.y, y, height, down) });
  }
}

// Puts a node and its neighbours in the middle of the frame, at a legible size if they fit.
function reveal(node) {
  const { x, y, scale } = framing(withNeighbours(node));
  moveView({ x, y, scale: Math.min(scale, Math.max(view.scale, 0.9)) });
}

function zoomStep(factor) {
  zoom(factor);
  const node = state.selected ?? search()[0];
  if (node !== undefined) keepInView(node);
}

// Where each finger, or the mouse, last was.
const pointers = new Map();
let dragged = false;
drawing.addEventListener("pointerdown", (event) => {
  if (event.isPrimary) pointers.clear();
  pointers.set(event.pointerId, event);
  dragged = pointers.size > 1;
});
drawing.addEventListener("pointermove", (event) => {
  const before = pointers.get(event.pointerId);
  if (!before || !event.buttons) return;
  const apart = (first, second) => Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);
  // A hand that trembles during a click has not dragged.
  if (!dragged && apart(before, event) < (event.pointerType === "touch" ? 10 : 4)) return;
  drawing.setPointerCapture(event.pointerId);
  dragged = true;
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find(({ pointerId }) => pointerId !== event.pointerId);
  if (other) zoomAt(other, apart(event, other) / (apart(before, other) || 1));
  else pan(before.clientX - event.clientX, before.clientY - event.clientY);
});
for (const type of ["pointerup", "pointercancel"]) {
  window.addEventListener(type, (event) => pointers.delete(event.pointerId));
}

function zoomAt({ clientX, clientY }, factor) {
  const { left, top, width, height } = drawing.getBoundingClientRect();
  zoom(factor, clientX - left - width / 2, clientY - top - height / 2);
}

drawing.addEventListener(
  "wheel",
  (event) => {
    // Where the page itself scrolls, the plain wheel is left to do that.
    if (document.documentElement.scrollHeight > innerHeight + 1 && !event.ctrlKey) return;
    event.preventDefault();
    zoomAt(event, Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 10 : 2), -250, 250) / 1000));
  },
  { passive: false },
);

const viewKeys = {
  ArrowLeft: () => pan(-60, 0),
  ArrowRight: () => pan(60, 0),
  ArrowUp: () => pan(0, -60),
  ArrowDown: () => pan(0, 60),
  "+": () => zoomStep(1.4),
  "=": () => zoomStep(1.4),
  "-": () => zoomStep(1 / 1.4),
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

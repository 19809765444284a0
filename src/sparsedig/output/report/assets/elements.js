// The result's data, and the only way that the page makes elements: text never becomes markup.

const data = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);
// What an edge's first cell holds. Views of several networks show strengths, which have no unit.
const UNIT = data.views ? "" : " bits";
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function assign(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function filled(element, attributes, children) {
  for (const child of children.flat()) element.append(child);
  return assign(element, attributes);
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Names an edge in every budget. A click on anything with it as `data-edge` selects that edge.
const pairKey = ({ source, target }) => `${source},${target}`;

// A click on anything with `data-node` selects that node.
function nodeButton(node) {
  const { name } = data.nodes[node];
  const words = name.split(/(?<=[_/.])/).flatMap((word) => [word, html("wbr")]);
  return html("button", { class: name.length > 14 ? "name long" : "name", "data-node": node, title: name }, html("span", {}, words));
}

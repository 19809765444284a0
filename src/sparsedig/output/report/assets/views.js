// For a result with several networks: the switch between conditions, or strengths over time.

const traceLayer = svg("g", { fill: "none", "stroke-width": 1.6 });
let tracedNode;

function setUpViews() {
  const { name, titles } = data.views;
  find("#budget label").textContent = name;
  find("#exact").hidden = true;
  if (!data.views.switch) {
    find("#curve-section h2").textContent = "Strength over time";
    chart.setAttribute("aria-label", "The strength of some edges in each network");
    return;
  }
  find("#slider").hidden = find("#curve-section").hidden = true;
  const buttons = titles.map((title, k) => {
    const button = html("button", {}, title);
    button.addEventListener("click", () => show({ k }));
    return button;
  });
  find("#budget").append(html("span", { id: "switch", class: "buttons" }, buttons));
}

function markView(k, selected) {
  const { titles, traces, traceColours } = data.views;
  find("#slider").setAttribute("aria-valuetext", titles[k]);
  document.querySelectorAll("#switch button").forEach((button, each) => {
    button.setAttribute("aria-pressed", each === k);
  });
  if (!traces || selected === tracedNode) return;
  tracedNode = selected;
  const own = traces.filter((trace) => selected === null || trace.slice(0, 2).includes(selected));
  const drawn = own.slice(0, traceColours.length).map(([source, target, values], at) => {
    const ends = (value, each) => [-halfStep, halfStep].map((by) => [chartX(each + by), chartY(value)]);
    const points = values.flatMap(ends).join(" ");
    const name = `${data.nodes[source].name} → ${data.nodes[target].name}`;
    const stroke = traceColours[at];
    return [svg("polyline", { points, stroke }), legendKey({ label: name, colour: stroke, width: 2 })];
  });
  traceLayer.replaceChildren(...drawn.map(([line]) => line));
  const more = own.length > drawn.length ? [`Of ${own.length}, these vary most.`] : [];
  find("#traces").replaceChildren(...drawn.map(([, key]) => key), ...more);
}

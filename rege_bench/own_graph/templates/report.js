"use strict";
const byId = (id) => document.getElementById(id);

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const ascending = header.ariaSort !== "ascending";
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const words = new Intl.Collator(undefined, { numeric: true });
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[header.cellIndex]);
    const order = a.dataset.value
      ? a.dataset.value - b.dataset.value
      : words.compare(a.textContent, b.textContent);
    return ascending ? order : -order;
  });
  body.append(...rows);
}

for (const header of document.querySelectorAll("th")) header.onclick = () => sortBy(header);

Bokeh.embed.embed_item(JSON.parse(byId("plot").textContent), "map").then(() => {
  const model = (name) => Bokeh.documents[0].get_model_by_name(name);
  const nodes = model("nodes").data;

  // Mark a node with its radius, and centre the map on it. An exact id wins over part of one.
  function show(text) {
    const part = text.trim().toLowerCase();
    let k = nodes.node.indexOf(text);
    if (k < 0 && part) k = nodes.node.findIndex((id) => id.toLowerCase().includes(part));
    const ofNode = (column) => (k < 0 ? [] : [nodes[column][k]]);
    model("picked").data = { x: ofNode("x"), y: ofNode("y"), radius: ofNode("radius") };
    if (k < 0) {
      byId("found").textContent = part && "No node on the map has such an id.";
      return;
    }
    const facts = [`degree ${nodes.degree[k]}`, `radius ${nodes.radius[k].toFixed(3)}`];
    if (nodes.prediction) {
      facts.unshift(`${nodes.prediction[k]}, ${Math.round(100 * nodes.confidence[k])}% sure`);
    }
    byId("found").textContent = `${nodes.node[k]}: ${facts.join("; ")}`;
    for (const axis of ["x", "y"]) {
      const range = model("map")[`${axis}_range`];
      const half = (range.end - range.start) / 2;
      range.have_updated_interactively = true;
      range.setv({ start: nodes[axis][k] - half, end: nodes[axis][k] + half });
    }
  }

  document.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    show(byId("search").value);
  };
  for (const button of document.querySelectorAll("td button")) {
    button.onclick = () => {
      byId("search").value = button.textContent;
      show(button.textContent);
      byId("search").scrollIntoView();
    };
  }
  byId("circles").onchange = () => (model("circles").visible = byId("circles").checked);
  byId("circles").onchange();
  document.body.dataset.ready = "true";
});

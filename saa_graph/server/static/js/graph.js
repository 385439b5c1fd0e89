// Draws the graph, with the path that a run took and the nodes where it stands.
import { classes, html, useMemo } from "./html.js";
import { boxOf, idsIn, useLayout } from "./layout.js";
import { useDraft } from "./storage.js";
import { Empty, Loading } from "./ui.js";
import { Viewport } from "./viewport.js";

const OPEN_UP_TO_NODES = 60;
const MARKS = { failed: "Failed", running: "Running", paused: "Waiting", next: "Next" };

/** A line through the layout's points, with its corners rounded. */
function curve(points) {
  const mix = (a, b) => `${(a.x + b.x) / 2},${(a.y + b.y) / 2}`;
  const bends = points.slice(1, -1).map((at, i) => `L${mix(points[i], at)}Q${at.x},${at.y} ${mix(at, points[i + 2])}`);
  return `M${points[0].x},${points[0].y}${bends.join("")}L${points.at(-1).x},${points.at(-1).y}`;
}

function edgeShape(edge, view) {
  const isTaken = view.taken.has(edge.id);
  return html`
    <g key=${edge.id} class=${classes("edge", edge.conditional && "conditional", isTaken && "taken")}>
      <path d=${curve(edge.points)} marker-end=${isTaken ? "url(#arrow-taken)" : "url(#arrow)"} />
      ${
        edge.text &&
        html`
          <rect x=${edge.x - edge.width / 2} y=${edge.y - 9} width=${edge.width} height="18" rx="9" />
          <text x=${edge.x} y=${edge.y}>${edge.text}<title>${edge.label}</title></text>`
      }
    </g>`;
}

function nodeShape(node, view, passed) {
  const { id, width, height, inner } = node;
  const isSubgraph = node.kind === "subgraph";
  const mark = Object.keys(MARKS).find((name) =>
    (inner ? [id] : node.ids).some((each) => view.marks[name]?.includes(each)),
  );
  const visits = view.path?.nodes[id] ?? 0;
  const isVisited = node.ids.some((each) => view.path?.nodes[each]) || (!node.text && passed.has(id));
  const activate = isSubgraph
    ? () => view.toggle(id)
    : view.path?.steps[id] && (() => view.onSelect(view.path.steps[id]));
  const notes = node.notes.filter((note) => note !== "compiled");
  const label = [node.name, MARKS[mark], ...notes].filter(Boolean).join(", ");
  const radius = isSubgraph || node.kind === "node" || node.kind === "command" ? 9 : height / 2;
  const onKeyDown = (event) => {
    if (event.key === "Enter" || event.key === " ") activate?.();
  };
  return html`
    <g key=${id} transform="translate(${node.x} ${node.y})">
      <g class=${classes("shape", node.kind, mark, isVisited && "visited", inner && "open", view.selected === id && "selected")}
        role=${activate ? "button" : "img"} tabindex=${activate ? 0 : undefined} aria-label=${label}
        aria-expanded=${isSubgraph ? Boolean(inner) : undefined} onClick=${activate} onKeyDown=${onKeyDown}>
        <title>${label}</title>
        <rect class="halo" x="-4" y="-4" width=${width + 8} height=${height + 8} rx=${radius + 4} />
        <rect class="body" width=${width} height=${height} rx=${radius} />
        ${isSubgraph && html`<path class="glyph" d=${inner ? "m14 16 4 4 4-4" : "m16 14 4 4-4 4"} />`}
        ${node.text && html`<text x=${isSubgraph ? 30 : width / 2} y=${inner ? 18 : height / 2}>${node.text}</text>`}
        ${notes.length > 0 && html`<g class="pauses"><circle cy="18" r="7" /><path d="M-1.7 15.5v5M1.7 15.5v5" /></g>`}
        ${
          visits > 1 &&
          html`
            <g class="visits" transform="translate(${width - 6} 0)">
              <rect x="-18" y="-8" width="36" height="16" rx="8" /><text>×${visits}${view.path.partial && "+"}</text>
            </g>`
        }
      </g>
      ${inner && html`<g transform="translate(${inner.x} ${inner.y})">${shapes(inner, view)}</g>`}
    </g>`;
}

function shapes(layout, view) {
  const passed = new Set(layout.edges.flatMap((edge) => (view.taken.has(edge.id) ? [edge.source, edge.target] : [])));
  return [layout.edges.map((edge) => edgeShape(edge, view)), layout.nodes.map((node) => nodeShape(node, view, passed))];
}

const arrow = (id) => html`
  <marker id=${id} viewBox="0 0 8 8" refX="7.5" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto">
    <path d="M0 .5 8 4 0 7.5z" />
  </marker>`;

const LEGEND = html`
  <ul class="legend">
    <li class="visited">Ran</li><li class="running">Running</li><li class="paused">Waiting</li><li class="failed">Failed</li>
  </ul>`;

/** `marks` lists node ids under the names in MARKS. `onSelect` gets the latest step of a node that is clicked. */
export function GraphView({ graph, path, marks = {}, selected, onSelect }) {
  const [toggled, setToggled] = useDraft("toggled subgraphs", []);
  const startsOpen = useMemo(() => idsIn(graph).length <= OPEN_UP_TO_NODES, [graph]);
  const { layout, error } = useLayout(graph, (id) => toggled.includes(id) !== startsOpen, toggled.join());
  const toggle = (id) => setToggled(toggled.includes(id) ? toggled.filter((each) => each !== id) : [...toggled, id]);
  const drawing = useMemo(
    () => layout && shapes(layout, { path, marks, selected, onSelect, toggle, taken: new Set(path?.edges) }),
    [layout, path, selected, onSelect, toggled.join(), JSON.stringify(marks)],
  );
  const current = marks.failed?.[0] ?? marks.running?.at(-1) ?? marks.paused?.[0] ?? selected ?? path?.last;
  return html`
    <section class=${classes("canvas", path && "traced")} aria-label="Graph">
      ${error && html`<${Empty} icon="alert" title="The graph cannot be drawn"><p>${error} Reload to try again.</p><//>`}
      ${!layout && !error && html`<${Loading} />`}
      ${
        layout &&
        html`
          <${Viewport} size=${layout} focus=${boxOf(layout, current ?? "__START__")}>
            <defs>${arrow("arrow")}${arrow("arrow-taken")}</defs>
            <g>${drawing}</g>
          <//>
          ${path && LEGEND}`
      }
    </section>`;
}

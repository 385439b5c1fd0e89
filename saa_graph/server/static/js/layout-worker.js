// Lays the graph out off the page's thread, which a large graph would block.
import { Graph, layout } from "../vendor/dagre.js";

const FRAME = { side: 16, top: 42, bottom: 14 };

/** An open subgraph is laid out first, and is then one large node of the graph around it. */
function place({ nodes, edges }) {
  const graph = new Graph({ multigraph: true }).setGraph({ nodesep: 28, edgesep: 18, ranksep: 34 });
  for (const node of nodes) {
    const inner = node.nodes && place(node);
    const width = inner ? Math.max(node.width, inner.width + 2 * FRAME.side) : node.width;
    const height = inner ? inner.height + FRAME.top + FRAME.bottom : node.height;
    graph.setNode(node.id, { width, height, inner: inner && { ...inner, x: (width - inner.width) / 2, y: FRAME.top } });
  }
  for (const edge of edges) {
    graph.setEdge(edge.source, edge.target, { width: edge.width, height: edge.height, labelpos: "c" }, edge.id);
  }
  layout(graph);
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    nodes: nodes.map((node) => {
      const { x, y, width, height, inner } = graph.node(node.id);
      return { ...node, x: x - width / 2, y: y - height / 2, width, height, inner };
    }),
    edges: edges.map((edge) => ({ ...edge, ...graph.edge(edge.source, edge.target, edge.id) })),
  };
}

addEventListener("message", (event) => postMessage(place(event.data)));

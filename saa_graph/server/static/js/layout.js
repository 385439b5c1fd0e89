// Sizes the graph's shapes, and has the worker place them.
import { nodeName } from "./format.js";
import { useEffect, useState } from "./html.js";

const MAX_TEXT_WIDTH = 220;
const ruler = document.createElement("canvas").getContext("2d");

function measured(text, size) {
  ruler.font = `500 ${size}px ${getComputedStyle(document.body).fontFamily}`;
  const letters = [...text.replace(/\s+/g, " ")].slice(0, 80);
  let shown = letters.join("");
  while (ruler.measureText(shown).width > MAX_TEXT_WIDTH) {
    letters.pop();
    shown = `${letters.join("")}…`;
  }
  return { text: shown, width: Math.ceil(ruler.measureText(shown).width) };
}

/** The ids of a node and of all that it holds. */
export const idsIn = (node) => [node.id, ...(node.nodes ?? []).flatMap(idsIn)];

function sizedNode(node, isOpen, isRoot) {
  const shape = { id: node.id, kind: node.kind, name: node.name, notes: node.notes, ids: idsIn(node) };
  if (node.kind === "fork") return { ...shape, width: 44, height: 6 };
  if (node.kind === "start" || node.kind === "end") {
    const text = node.kind === "start" ? "Start" : "End";
    return isRoot ? { ...shape, text, width: 64, height: 26 } : { ...shape, width: 10, height: 10 };
  }
  const { text, width } = measured(nodeName(node.name), 13);
  if (!node.nodes) return { ...shape, text, width: Math.max(104, width + 44), height: 36 };
  return { ...shape, text, width: Math.max(104, width + 64), height: 36, ...(isOpen(node.id) && sized(node, isOpen)) };
}

function sizedEdge(edge) {
  if (!edge.label) return { ...edge, width: 0, height: 0 };
  const { text, width } = measured(edge.label, 11);
  return { ...edge, text, width: width + 12, height: 18 };
}

function sized(graph, isOpen, isRoot) {
  return { nodes: graph.nodes.map((node) => sizedNode(node, isOpen, isRoot)), edges: graph.edges.map(sizedEdge) };
}

// Each thread draws the same graph, so the last layout is kept.
let last = {};

/** `key` changes with the answers of `isOpen`. The old layout stays until the new one is ready. */
export function useLayout(graph, isOpen, key) {
  const [result, setResult] = useState(last);
  useEffect(() => {
    if (last.key === key) return setResult(last);
    const worker = new Worker(new URL("layout-worker.js", import.meta.url), { type: "module" });
    worker.addEventListener("message", ({ data }) => {
      last = { key, layout: data };
      setResult(last);
      worker.terminate();
    });
    worker.addEventListener("error", (event) => setResult({ error: event.message ?? "Its script did not load." }));
    worker.postMessage(sized(graph, isOpen, true));
    return () => worker.terminate();
  }, [key]);
  return result;
}

/** The box of the node with this id, or of the closed subgraph that hides it. */
export function boxOf(layout, id, left = 0, top = 0) {
  const node = layout.nodes.find((each) => each.ids.includes(id));
  if (!node) return undefined;
  const box = { x: left + node.x, y: top + node.y, width: node.width, height: node.height };
  return node.inner && node.id !== id ? boxOf(node.inner, id, box.x + node.inner.x, box.y + node.inner.y) : box;
}

// Reads a JSON array of diagrams on standard input, and prints what Mermaid's own parser finds in each.
// The argument is the folder that holds node_modules.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const require = createRequire(join(process.argv[2], "package.json"));
const { JSDOM } = require("jsdom");
globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const { default: mermaid } = await import(pathToFileURL(require.resolve("mermaid")));

// While it parses, Mermaid holds an entity code in this form.
const shown = (text) =>
  text.replace(/<br\/?>/g, "\n").replace(/ﬂ°°(\d+)¶ß/g, (_, code) => String.fromCodePoint(Number(code)));

const found = [];
for (const source of JSON.parse(readFileSync(0, "utf8"))) {
  const { config } = await mermaid.parse(source);
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(source.replace(/^---\n.*\n---\n/, ""));
  const subgraphs = db.getSubGraphs();
  found.push({
    config,
    direction: db.getDirection(),
    nodes: [...db.getVertices().values()].filter((node) => node.type).map((node) => shown(node.text)),
    subgraphs: subgraphs.map((subgraph) => shown(subgraph.title)),
    arrows: db.getEdges().map((edge) => shown(edge.text)),
  });
}
console.log(JSON.stringify(found));

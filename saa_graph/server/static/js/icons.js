import { html } from "./html.js";

const PATHS = {
  alert: "M8 2.2 14.2 13.2H1.8zM8 6.5v3M8 11.4v.1",
  back: "M13 8H3M7 4 3 8l4 4",
  branch: "M8 14V9M8 9 4 5.5V2M8 9l4-3.5V2",
  chat: "M2.5 3h11v8H7l-3 2.5V11H2.5z",
  check: "m3 8.5 3.2 3.2L13 4.8",
  chevron: "m6 3.5 4.5 4.5L6 12.5",
  close: "m4 4 8 8M12 4l-8 8",
  edit: "m10.5 2.8 2.7 2.7-7.7 7.7-3.2.5.5-3.2z",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  keys: "M1.5 4h13v8h-13zM4.5 6.7h.1M8 6.7h.1M11.5 6.7h.1M5 9.5h6",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  minus: "M3 8h10",
  moon: "M13.5 9.5A5.7 5.7 0 0 1 6.5 2.5a5.7 5.7 0 1 0 7 7z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M4.5 3v10l8.5-5z",
  plus: "M8 3v10M3 8h10",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zm3.3-1.2 3.2 3.2",
  send: "M8 13V3M4 7l4-4 4 4",
  stop: "M4 4h8v8H4z",
  subgraph: "M2.5 2.5h11v11h-11zM2.5 6h11",
  tool: "m4.5 5-3 3 3 3M11.5 5l3 3-3 3M9.2 3.5l-2.4 9",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.7 9h6.6l.7-9",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;

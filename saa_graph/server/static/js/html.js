// Templates build elements and text nodes, never markup, so no value can become HTML.
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export const html = htm.bind(h);
export { render } from "../vendor/preact.js";
export { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState } from "../vendor/preact-hooks.js";

/** A class attribute from names, of which the falsy ones are left out. */
export const classes = (...names) => names.filter(Boolean).join(" ");

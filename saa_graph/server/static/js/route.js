// The address names all that is on screen: #/threads/<id>?checkpoint=...&tab=...
import { withQuery } from "./api.js";
import { useEffect, useMemo, useState } from "./html.js";

function parse(hash) {
  const [path, query] = hash.split("?");
  const parameters = new URLSearchParams(query);
  const route = Object.fromEntries(parameters);
  // Unlike decodeURIComponent, this does not throw on a mistyped address.
  const thread = new URLSearchParams(`id=${path.match(/^#\/threads\/(.+)/)?.[1] ?? ""}`).get("id");
  return { ...route, thread, namespace: parameters.getAll("namespace") };
}

export function href({ thread, ...query }) {
  return withQuery(thread ? `#/threads/${encodeURIComponent(thread)}` : "#/", query);
}

export function go(route) {
  location.hash = href(route);
}

export function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = () => setHash(location.hash);
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return useMemo(() => parse(hash), [hash]);
}

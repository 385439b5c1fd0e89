import { hasToken, setToken, UNAUTHORIZED } from "./api.js";
import { useResource, useShortcuts } from "./hooks.js";
import { html, render, useEffect, useErrorBoundary, useLayoutEffect, useState } from "./html.js";
import { go, useRoute } from "./route.js";
import { NewThread } from "./start.js";
import { useDraft } from "./storage.js";
import { Thread } from "./thread.js";
import { ThreadList } from "./thread-list.js";
import { Button, Dialog, Empty, ErrorNote } from "./ui.js";

const SHORTCUTS = [
  [["n"], "Start a new thread"],
  [["/"], "Search threads"],
  [["[", "]"], "Previous or next thread"],
  [["j", "k"], "Older or newer step"],
  [["l"], "Back to the latest step"],
  [["1", "2", "3"], "Switch tab"],
  [["e"], "Edit the state at this step"],
  [["+", "-", "0"], "Zoom in, zoom out, fit"],
  [["Ctrl", "Enter"], "Submit a form"],
  [["?"], "Show this list"],
];

function Shortcuts({ onClose }) {
  const row = ([keys, does]) => html`<dt>${does}</dt><dd>${keys.map((key) => html`<kbd>${key}</kbd>`)}</dd>`;
  return html`<${Dialog} title="Keyboard shortcuts" onClose=${onClose}><dl class="shortcuts">${SHORTCUTS.map(row)}</dl><//>`;
}

function useThemeSwitch() {
  const [theme, setTheme] = useDraft("theme", "", localStorage);
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
  }, [theme]);
  const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  return () => setTheme((theme || systemTheme()) === "dark" ? "light" : "dark");
}

function SignIn() {
  function submit(event) {
    event.preventDefault();
    setToken(new FormData(event.target).get("token").trim());
    location.reload();
  }
  return html`
    <main class="screen">
      <${Empty} icon="lock" title="This server needs a token">
        <p>Enter the token that it was started with. It is kept until you close this tab.</p>
        <form class="row" onSubmit=${submit}>
          <input name="token" type="password" aria-label="Token" required pattern="\\s*[!-~]+\\s*" autofocus />
          <${Button} type="submit" kind="primary">Sign in<//>
        </form>
        <${ErrorNote} error=${hasToken() && { message: "The server refused that token." }} />
      <//>
    </main>`;
}

function Broken({ title, error }) {
  return html`
    <main class="screen">
      <${Empty} icon="alert" title=${title}>
        <p>${error.message} Check the server's log, and then reload.</p>
        <${Button} onClick=${() => location.reload()}>Reload<//>
      <//>
    </main>`;
}

function Inspector({ graph, onSwitchTheme }) {
  const route = useRoute();
  const [showsShortcuts, showShortcuts] = useState(false);
  const [activity, setActivity] = useState();
  const name = graph.name || "Graph";
  useShortcuts({ n: () => go({}), "?": () => showShortcuts(true) });
  useEffect(() => {
    document.title = [route.thread, name, "Inspector"].filter(Boolean).join(" · ");
  }, [route.thread]);
  return html`
    <div class="inspector">
      <aside class="sidebar">
        <header class="brand"><img src="static/icon.svg" alt="" /><h1 title=${name}>${name}</h1></header>
        <${ThreadList} current=${route.thread} activity=${activity} />
        <footer>
          <span title=${graph.durable ? "Where threads are kept" : "Start the server with --saver to keep threads."}>
            ${graph.durable ? graph.saver : "In memory, until restart"}
          </span>
          <${Button} icon="keys" kind="quiet" label="Keyboard shortcuts" onClick=${() => showShortcuts(true)} />
          <${Button} icon="moon" kind="quiet" label="Switch between light and dark" onClick=${onSwitchTheme} />
        </footer>
      </aside>
      ${
        route.thread
          ? html`<${Thread} key=${route.thread} graph=${graph} route=${route} onActivity=${setActivity} />`
          : html`<${NewThread} graph=${graph} suggestedId=${route.id} />`
      }
      ${showsShortcuts && html`<${Shortcuts} onClose=${() => showShortcuts(false)} />`}
    </div>`;
}

function App() {
  const [crash] = useErrorBoundary(reportError);
  const [isRefused, setRefused] = useState(false);
  const switchTheme = useThemeSwitch();
  const graph = useResource("graph");
  useLayoutEffect(() => addEventListener(UNAUTHORIZED, () => setRefused(true)), []);
  if (isRefused) return html`<${SignIn} />`;
  if (crash) return html`<${Broken} title="The inspector stopped" error=${crash} />`;
  if (graph.error) return html`<${Broken} title="The graph did not load" error=${graph.error} />`;
  return graph.data && html`<${Inspector} graph=${graph.data} onSwitchTheme=${switchTheme} />`;
}

render(html`<${App} />`, document.getElementById("app"));

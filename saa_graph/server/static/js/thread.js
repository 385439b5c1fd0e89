// One thread: its header, the graph with its path, and the panel with its steps, state and messages.
import { send, threadPath } from "./api.js";
import { Chat } from "./chat.js";
import { Dock } from "./dock.js";
import { Editor } from "./editor.js";
import { ago, fullTime, nodeName } from "./format.js";
import { GraphView } from "./graph.js";
import { useAction, useShortcuts } from "./hooks.js";
import { html, useEffect, useState } from "./html.js";
import { Icon } from "./icons.js";
import { go, href } from "./route.js";
import { StartForm } from "./start.js";
import { useThread } from "./thread-data.js";
import { routeTo, Timeline } from "./timeline.js";
import { Tree } from "./tree.js";
import { Button, Dialog, Empty, ErrorNote, Loading, Status } from "./ui.js";

const TAB_NAMES = { chat: "Chat", steps: "Steps", state: "State" };

function DeleteDialog({ threadId, onClose }) {
  const action = useAction();
  const remove = () => action.perform(() => send("DELETE", threadPath(threadId)).then(() => go({})));
  return html`
    <${Dialog} title="Delete this thread?" onClose=${onClose}>
      <p class="fields"><span>This removes <strong>${threadId}</strong> and all its checkpoints. It cannot be undone.</span></p>
      <${ErrorNote} error=${action.error} />
      <footer>
        <${Button} kind="quiet" onClick=${onClose}>Cancel<//>
        <${Button} kind="danger" disabled=${action.isBusy} onClick=${remove}>Delete thread<//>
      </footer>
    <//>`;
}

function Header({ graph, route, thread, onChange }) {
  const [dialog, setDialog] = useState();
  const stopping = useAction();
  const close = () => setDialog();
  const stop = () => stopping.perform(() => send("POST", threadPath(route.thread, "stop")).then(onChange));
  const { status, updated_at: time } = thread ?? {};
  return html`
    <header class="title">
      <h2 title=${route.thread}>${route.thread}</h2>
      ${status && html`<${Status} status=${status} />`}
      ${time && html`<time title=${fullTime(time)}>${ago(time)}</time>`}
      <span class="spacer" />
      <${ErrorNote} error=${stopping.error} />
      ${status === "running" && html`<${Button} icon="stop" disabled=${stopping.isBusy} onClick=${stop}>Stop<//>`}
      ${status === "finished" && html`<${Button} icon="play" onClick=${() => setDialog("run")}>New run<//>`}
      ${thread !== null && html`<${Button} icon="trash" kind="quiet" label="Delete" onClick=${() => setDialog("delete")} />`}
    </header>
    ${dialog === "delete" && html`<${DeleteDialog} threadId=${route.thread} onClose=${close} />`}
    ${
      dialog === "run" &&
      html`
        <${Dialog} title="New run on this thread" onClose=${close}>
          <${StartForm} graph=${graph} threadId=${route.thread} draftKey=${route.thread} onStarted=${() => [close(), onChange()]} />
        <//>`
    }`;
}

function Unavailable({ route, error }) {
  if (error.status !== 404) {
    return html`<${Empty} icon="alert" title="This thread cannot be read"><p>${error.message}</p><//>`;
  }
  return html`
    <${Empty} icon="search" title="There is no such thread">
      <p>It may have been deleted or released, or be kept in another saver.</p>
      <${Button} icon="plus" onClick=${() => go({ id: route.thread })}>Start a thread with this id<//>
    <//>`;
}

/** Says so when the panel shows anything but the thread as it is now. */
function Whereabouts({ route, checkpoint, isLatest }) {
  const { namespace } = route;
  if (isLatest && !namespace.length) return null;
  const names = namespace.map((each) => each.replace(/:[^:]*#b\d+$/, " branch").replace(/:[^:]*#\d+$/, ""));
  const [text, way, target] = namespace.length
    ? [`Inside ${names.join(" › ")}`, "Back to the thread", { ...route, namespace: [], step: null, before: null }]
    : [
        `An earlier step${checkpoint ? `: ${nodeName(checkpoint.step.node)}` : ""}`,
        "Back to latest",
        { thread: route.thread, tab: route.tab },
      ];
  return html`<p class="whereabouts"><span>${text}</span><a href=${href(target)}><${Icon} name="back" />${way}</a></p>`;
}

function StateTab({ checkpoint, onEdit }) {
  const { state } = checkpoint.snapshot;
  return html`
    <div class="content fields">
      ${
        Object.keys(state).length
          ? html`<${Tree} value=${state} types=${checkpoint.types} />`
          : html`<${Empty} title="The state is empty"><p>Nothing had been written at this step.</p><//>`
      }
      ${onEdit && html`<div class="row"><${Button} icon="edit" onClick=${onEdit}>Edit and run from here<//></div>`}
    </div>`;
}

function marksOf(thread, path, progress, isLatest) {
  if (!isLatest) return { next: path?.next };
  if (thread?.status === "running") return { running: progress.running.map((each) => each.node_id) };
  return { failed: thread?.failure && [thread.failure.node_id], paused: path?.paused, next: path?.next };
}

export function Thread({ graph, route, onActivity }) {
  const { status, progress, history, checkpoint, path, selectedId, isLatest } = useThread(route);
  const [thread, shown] = [status.data, checkpoint.data];
  const tabs = [(graph.chat || shown?.messages.length > 0) && "chat", "steps", "state"].filter(Boolean);
  const tab = tabs.includes(route.tab) ? route.tab : graph.chat ? "chat" : "steps";
  const isNow = isLatest && !route.namespace.length;

  const toLatest = () => go({ thread: route.thread, tab: route.tab });
  const onChange = () => [status.reload(), toLatest()];
  const canEdit = shown && !route.namespace.length && thread?.status !== "running";
  const onEdit = canEdit ? () => go({ ...route, checkpoint: shown.step.checkpoint_id, edit: "state" }) : undefined;
  const closeEditor = () => go({ ...route, edit: null, checkpoint: isLatest ? null : route.checkpoint });
  const openTab = (place) => () => tabs[place] && go({ ...route, tab: tabs[place] });
  const move = (by) => () => {
    const steps = history.data?.steps ?? [];
    const step = steps[steps.findIndex((each) => each.checkpoint_id === selectedId) + by];
    if (step) go(routeTo(route, step));
  };
  useShortcuts({ j: move(1), k: move(-1), 1: openTab(0), 2: openTab(1), 3: openTab(2), l: toLatest, e: onEdit });
  useEffect(() => {
    onActivity(`${thread?.status} ${thread?.status === "running" || thread?.version}`);
    return () => onActivity();
  }, [thread?.status, thread?.version]);

  function selectStep({ namespace, checkpoint_id: id }) {
    const place = namespace.length ? { checkpoint: route.checkpoint, step: id } : { checkpoint: id };
    go({ thread: route.thread, tab: "steps", namespace, ...place });
  }
  const selectedNode = isNow
    ? undefined
    : Object.keys(path.data?.steps ?? {}).find((id) => path.data.steps[id].checkpoint_id === selectedId);

  function content() {
    if (checkpoint.error && !shown) {
      return html`<${Empty} icon="alert" title="This step cannot be shown"><p>${checkpoint.error.message}</p><//>`;
    }
    if (tab === "steps") {
      return html`
        <div class="content" key="steps ${route.before}">
          <${Timeline} route=${route} history=${history} selectedId=${selectedId} checkpoint=${shown} onEdit=${onEdit} />
        </div>`;
    }
    if (!shown) return html`<div class="content"><${Loading} /></div>`;
    if (tab === "state") return html`<${StateTab} checkpoint=${shown} onEdit=${onEdit} />`;
    return html`<${Chat} messages=${shown.messages} streaming=${isNow ? progress.chunks : []} />`;
  }
  const tabLink = (name) =>
    html`<a href=${href({ ...route, tab: name })} aria-current=${name === tab ? "true" : undefined}>${TAB_NAMES[name]}</a>`;
  return html`
    <main class="workspace">
      <${Header} graph=${graph} route=${route} thread=${status.error?.status === 404 ? null : thread} onChange=${onChange} />
      <${GraphView} graph=${graph} path=${path.data} marks=${marksOf(thread, path.data, progress, isLatest)}
        selected=${selectedNode} onSelect=${selectStep} />
      <section class="panel" aria-label="Thread">
        ${!thread && (status.error ? html`<${Unavailable} route=${route} error=${status.error} />` : html`<${Loading} />`)}
        ${
          thread &&
          html`
            <nav class="tabs" aria-label="Views">${tabs.map(tabLink)}</nav>
            <${Whereabouts} route=${route} checkpoint=${shown} isLatest=${isLatest} />
            ${content()}
            ${
              isNow &&
              html`<${Dock} graph=${graph} thread=${thread} checkpoint=${checkpoint.isCurrent ? shown : undefined} progress=${progress}
                isChat=${tab === "chat"} onChange=${onChange} />`
            }`
        }
      </section>
      ${
        route.edit &&
        shown &&
        shown.step.checkpoint_id === route.checkpoint &&
        html`<${Editor} key=${route.checkpoint} threadId=${route.thread} checkpoint=${shown} onClose=${closeEditor} onDone=${onChange} />`
      }
    </main>`;
}

// A run's checkpoints, newest first. The selected one opens to show what its step changed.
import { clock, fullTime, isObject, nodeName } from "./format.js";
import { classes, html, useEffect, useRef, useState } from "./html.js";
import { Icon } from "./icons.js";
import { go, href } from "./route.js";
import { Tree } from "./tree.js";
import { Button, ErrorNote, Loading } from "./ui.js";

const PREVIEWS = 3;

/** Of two objects, the members that differ. */
function differing(before, after) {
  if (!isObject(before) || !isObject(after)) return [before, after];
  const own = (one, other) =>
    Object.fromEntries(
      Object.entries(one).filter(([key, each]) => JSON.stringify(each) !== JSON.stringify(other[key])),
    );
  return [own(before, after), own(after, before)];
}

function Change({ change }) {
  const [before, after] = differing(change.before, change.after);
  return html`
    <div class="change">
      <h4><code>${change.key}</code><span>${change.kind}</span></h4>
      ${before !== undefined && html`<div class="before" role="group" aria-label="Before"><${Tree} value=${before} firstIndex=${change.index} /></div>`}
      ${after !== undefined && html`<div class="after" role="group" aria-label="After"><${Tree} value=${after} firstIndex=${change.index} /></div>`}
    </div>`;
}

function Children({ title, runs, route }) {
  const link = (child) => html`
    <a class="chip" href=${href({ ...route, namespace: child.namespace, step: null, before: null })}>
      <${Icon} name=${child.branch ? "branch" : "subgraph"} />${child.node}
    </a>`;
  return runs.length > 0 && html`<div class="children"><span>${title}</span>${runs.map(link)}</div>`;
}

function Details({ checkpoint, route, onEdit }) {
  const { step } = checkpoint;
  const parent = href({ ...route, checkpoint: step.parent_id });
  return html`
    <div class="details">
      ${step.replay && html`<p class="hint">Goes back to <a href=${parent}>an earlier step</a>. Changes are relative to that.</p>`}
      ${step.changes?.map((change) => html`<${Change} key=${change.key} change=${change} />`)}
      ${step.changes?.length === 0 && html`<p class="hint">This step changed nothing.</p>`}
      ${!step.changes && html`<p class="hint">The checkpoint before this one is not stored. See the State tab.</p>`}
      <${Children} title="Ran inside" runs=${checkpoint.children} route=${route} />
      <${Children} title="Under way" runs=${checkpoint.next_children} route=${route} />
      ${onEdit && html`<${Button} icon="edit" onClick=${onEdit}>Edit and run from here<//>`}
    </div>`;
}

function Step({ step, link, isSelected, children }) {
  const row = useRef();
  useEffect(() => {
    if (isSelected) row.current.scrollIntoView({ block: "nearest" });
  }, [isSelected, Boolean(children)]);
  const changes = step.changes ?? [];
  const preview = (change) =>
    html`<span class="preview"><code>${change.key}</code>${change.preview || "removed"}</span>`;
  return html`
    <li ref=${row} class=${classes("step", isSelected && "selected", step.edit && "edit")}>
      <a href=${link} aria-current=${isSelected ? "step" : undefined}>
        <span class="heading">
          <strong>${step.replay && step.edit ? "Replay" : step.edit ? "Edit" : nodeName(step.node)}</strong>
          <span class="next">→ ${nodeName(step.next)}</span>
          ${step.created_at && html`<time title=${fullTime(step.created_at)}>${clock(step.created_at)}</time>`}
        </span>
        ${!children && changes.slice(0, PREVIEWS).map(preview)}
        ${!children && changes.length > PREVIEWS && html`<span class="preview">and ${changes.length - PREVIEWS} more</span>`}
      </a>
      ${children}
    </li>`;
}

export function routeTo(route, step) {
  return { ...route, [route.namespace.length ? "step" : "checkpoint"]: step.checkpoint_id };
}

export function Timeline({ route, history, selectedId, checkpoint, onEdit }) {
  const [newerPages, setNewerPages] = useState([]);
  const steps = history.data?.steps ?? [];
  const place = steps.findIndex((each) => each.checkpoint_id === selectedId);
  if (!history.data) return history.error ? html`<${ErrorNote} error=${history.error} />` : html`<${Loading} />`;

  function turnTo(before, pages) {
    setNewerPages(pages);
    go({ ...route, before });
  }
  const row = (step) => html`
    <${Step} key=${step.checkpoint_id} step=${step} link=${href(routeTo(route, step))} isSelected=${step.checkpoint_id === selectedId}
      children=${step.checkpoint_id === checkpoint?.step.checkpoint_id && html`<${Details} checkpoint=${checkpoint} route=${route} onEdit=${onEdit} />`} />`;
  const isElsewhere = place < 0 && checkpoint && (route.step || (route.checkpoint && !route.namespace.length));
  return html`
    ${
      isElsewhere &&
      html`
        <ol class="timeline" aria-label="Selected step">${row(checkpoint.step)}</ol>
        ${route.before !== selectedId && html`<p class="gap"><a href=${href({ ...route, before: selectedId })}>Show the steps before it</a></p>`}`
    }
    <ol class="timeline" aria-label="Steps">${steps.map(row)}</ol>
    ${
      (route.before || history.data.before) &&
      html`
        <div class="pager">
          <${Button} kind="quiet" disabled=${!route.before} onClick=${() => turnTo(newerPages.at(-1), newerPages.slice(0, -1))}>
            ${newerPages.length ? "Newer steps" : "Newest steps"}
          <//>
          <${Button} kind="quiet" disabled=${!history.data.before} onClick=${() => turnTo(history.data.before, [...newerPages, route.before])}>
            Older steps
          <//>
        </div>`
    }`;
}

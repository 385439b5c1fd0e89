// Edits the state at a checkpoint. Only the values that were changed are sent.
import { objectText, run, send, threadPath } from "./api.js";
import { checkedJson, nodeName } from "./format.js";
import { submitOnCtrlEnter, useAction, useResource } from "./hooks.js";
import { classes, html, useState } from "./html.js";
import { useDraft } from "./storage.js";
import { Button, Dialog, ErrorNote, Loading } from "./ui.js";

const isText = (stored) => stored?.startsWith('"');
const shownFor = (stored) => (isText(stored) ? JSON.parse(stored) : stored);

/** `edit` is the typed text, null for a removal, or undefined if the value is as stored. */
function Value({ name, type, stored, edit, onEdit }) {
  const text = edit ?? shownFor(stored);
  const format = [type, !isText(stored) && "JSON"].filter(Boolean).join(" · ");
  return html`
    <div class=${classes("field", edit !== undefined && "edited", edit === null && "removed")}>
      <div class="label">
        <code>${name}</code><small>${format}</small>
        <button type="button" class="link" aria-label="${edit === undefined ? "Remove" : "Undo"} ${name}"
          onClick=${() => onEdit(edit === undefined ? null : undefined)}>
          ${edit === undefined ? "Remove" : "Undo"}
        </button>
      </div>
      ${stored === null && html`<p class="hint">The serializer cannot write this value, so it stays as it is.</p>`}
      ${
        stored !== null &&
        html`
          <textarea class=${classes(!isText(stored) && "code")} aria-label=${name} spellcheck=${false} disabled=${edit === null}
            rows=${Math.min(12, (text ?? "").split("\n", 12).length)} value=${text}
            onInput=${(event) => onEdit(event.target.value)} />`
      }
    </div>`;
}

function NewKey({ onAdd }) {
  const [name, setName] = useState("");
  function add(event) {
    event.preventDefault();
    if (name) onAdd(name);
    setName("");
  }
  return html`
    <div class="row">
      <input aria-label="New key" placeholder="New key" value=${name} onInput=${(event) => setName(event.target.value)}
        onKeyDown=${(event) => event.key === "Enter" && !event.isComposing && add(event)} />
      <${Button} icon="plus" disabled=${!name} onClick=${add}>Add<//>
    </div>`;
}

export function Editor({ threadId, checkpoint, onClose, onDone }) {
  const { checkpoint_id: id, next } = checkpoint.step;
  const { data, error } = useResource(threadPath(threadId, "checkpoints", id, "values"));
  const [draft, setDraft] = useDraft(`edit ${id}`, []);
  const action = useAction();
  const [stored, edits] = [new Map(Object.entries(data?.values ?? {})), new Map(draft)];

  function setEdit(key, edit) {
    if (edit === undefined || (edit !== null && edit === shownFor(stored.get(key)))) edits.delete(key);
    else edits.set(key, edit);
    setDraft([...edits]);
  }

  function body() {
    const json = ([key, text]) => [key, isText(stored.get(key)) ? JSON.stringify(text) : checkedJson(text, key)];
    return objectText([
      ["checkpoint_id", JSON.stringify(id)],
      ["values", objectText(draft.filter(([, edit]) => edit !== null).map(json))],
      ["remove", JSON.stringify(draft.filter(([, edit]) => edit === null).map(([key]) => key))],
    ]);
  }

  const finish = (request) => (event) => {
    event.preventDefault();
    action.perform(async () => {
      await request();
      setDraft(undefined);
      onDone();
    });
  };
  const save = finish(() => send("PATCH", threadPath(threadId, "state"), body()));
  const replay = finish(() => run(threadId, "replay", body()));
  const isAtEnd = next === "__END__";
  const field = (key) => html`
    <${Value} key=${key} name=${key} type=${stored.has(key) && checkpoint.types[key]} stored=${stored.get(key)} edit=${edits.get(key)}
      onEdit=${(edit) => setEdit(key, edit)} />`;
  return html`
    <${Dialog} title="Edit the state after ${nodeName(checkpoint.step.node)}" wide onClose=${onClose}>
      <form onSubmit=${isAtEnd ? save : replay} onKeyDown=${submitOnCtrlEnter}>
        <div class="fields">
          <p class="hint">
            ${isAtEnd ? "The run ended here. " : html`The run goes on at <strong>${nodeName(next)}</strong>. `}
            An edit adds a checkpoint, and the history stays. Keep any <code>$type</code>: it names the value's class.
          </p>
          ${data ? [...new Set([...stored.keys(), ...edits.keys()])].map(field) : !error && html`<${Loading} />`}
          ${data && html`<${NewKey} onAdd=${(key) => stored.has(key) || setEdit(key, '""')} />`}
        </div>
        <${ErrorNote} error=${action.error ?? error} />
        <footer>
          <${Button} kind="quiet" onClick=${onClose}>Cancel<//>
          <${Button} disabled=${!data || !draft.length || action.isBusy} onClick=${save}>Save without running<//>
          ${!isAtEnd && html`<${Button} type="submit" kind="primary" icon="play" disabled=${!data || action.isBusy}>Run from here<//>`}
        </footer>
      </form>
    <//>`;
}

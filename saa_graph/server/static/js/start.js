// Starts a run: from a chat box, from a form made of the input schema, or from JSON.
import { objectText, run } from "./api.js";
import { Composer } from "./chat.js";
import { checkedJson, isObject } from "./format.js";
import { GraphView } from "./graph.js";
import { submitOnCtrlEnter, useAction } from "./hooks.js";
import { classes, html, useMemo } from "./html.js";
import { go } from "./route.js";
import { useDraft } from "./storage.js";
import { Button, Choice, ErrorNote } from "./ui.js";

const NUMBERS = { integer: /^-?(0|[1-9]\d*)$/, number: /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/ };
const FIELDS_SHOWN = 6;

function jsonOf(input, text) {
  if (input.kind === "text") return JSON.stringify(text);
  if (NUMBERS[input.kind]?.test(text.trim()) === false) {
    throw new Error(`${input.name} takes a ${input.kind === "integer" ? "whole number" : "number, such as 1.5"}.`);
  }
  return checkedJson(text, input.name);
}

function Field({ input, value, onInput }) {
  const choices = input.kind === "boolean" ? [true, false] : input.choices;
  const fallback = "default" in input ? `Default: ${JSON.stringify(input.default)}` : "";
  const shared = { value, required: input.required, onInput: (event) => onInput(event.target.value) };
  const option = (each) => html`<option value=${JSON.stringify(each)}>${String(each)}</option>`;
  let control = html`<textarea rows="1" class=${classes(input.kind === "json" && "code")} placeholder=${fallback} ...${shared} />`;
  if (choices)
    control = html`<select ...${shared}><option value="">${fallback}</option>${choices.map(option)}</select>`;
  else if (NUMBERS[input.kind]) control = html`<input inputmode="decimal" placeholder=${fallback} ...${shared} />`;
  const notes = [input.type, input.kind === "json" && "JSON", input.required && "required"].filter(Boolean);
  return html`
    <label class="field">
      <span class="label"><code>${input.name}</code><small>${notes.join(" · ")}</small></span>${control}
    </label>`;
}

function InputsForm({ inputs, isJson, draftKey, onSubmit }) {
  const [draft, setDraft] = useDraft(`inputs ${draftKey}`, { fields: [], json: "" });
  const action = useAction();
  const fields = new Map(draft.fields);

  function inputsText() {
    const filled = inputs.filter((each) => fields.get(each.name));
    if (!isJson) return objectText(filled.map((each) => [each.name, jsonOf(each, fields.get(each.name))]));
    const text = checkedJson(draft.json.trim() || "{}", "The input");
    if (!isObject(JSON.parse(text))) throw new Error('The input must be a JSON object, such as {"input": "hello"}.');
    return text;
  }
  function submit(event) {
    event.preventDefault();
    action.perform(async () => {
      await onSubmit(inputsText());
      setDraft(undefined);
    });
  }
  const field = (input) => html`
    <${Field} key=${input.name} input=${input} value=${fields.get(input.name) ?? ""}
      onInput=${(text) => setDraft({ ...draft, fields: [...fields.set(input.name, text)] })} />`;
  // Without a schema, nothing says which keys are inputs, and most are written by nodes.
  const isMain = (input, place) => input.required || (input.type ? place < FIELDS_SHOWN : place === 0);
  const others = inputs.filter((input, place) => !isMain(input, place));
  return html`
    <form class="fields" onSubmit=${submit} onKeyDown=${submitOnCtrlEnter}>
      ${
        isJson
          ? html`
            <textarea class="code tall" aria-label="Inputs as JSON" spellcheck=${false} placeholder=${`{"${inputs[0]?.name ?? "input"}": "…"}`}
              value=${draft.json} onInput=${(event) => setDraft({ ...draft, json: event.target.value })} />`
          : html`
            ${inputs.filter(isMain).map(field)}
            ${others.length > 0 && html`<details><summary>Other keys (${others.length})</summary><div class="fields">${others.map(field)}</div></details>`}`
      }
      <${ErrorNote} error=${action.error} />
      <${Button} type="submit" kind="primary" icon="play" disabled=${action.isBusy}>Start run<//>
    </form>`;
}

export function StartForm({ graph, threadId, draftKey, onStarted }) {
  const modes = [graph.chat && ["chat", "Chat"], ["form", "Form"], ["json", "JSON"]].filter(Boolean);
  const [chosen, setMode] = useDraft("input mode");
  const [mode] = modes.find(([each]) => each === chosen) ?? modes[0];
  async function start(inputs) {
    await run(threadId, "runs", objectText([["inputs", inputs]]));
    onStarted();
  }
  return html`
    <div class="fields">
      <${Choice} label="Kind of input" options=${modes} value=${mode} onChange=${setMode} />
      ${
        mode === "chat"
          ? html`<${Composer} draftKey=${draftKey} onSubmit=${start} />`
          : html`<${InputsForm} inputs=${graph.inputs} isJson=${mode === "json"} draftKey=${draftKey} onSubmit=${start} />`
      }
    </div>`;
}

const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export function NewThread({ graph, suggestedId }) {
  const [typedId, setTypedId] = useDraft(`new thread id ${suggestedId}`, suggestedId ?? "");
  const generatedId = useMemo(randomId, []);
  const thread = typedId.trim() || generatedId;
  function onStarted() {
    setTypedId(undefined);
    go({ thread });
  }
  return html`
    <main class="workspace">
      <header class="title"><h2>New thread</h2></header>
      <${GraphView} graph=${graph} />
      <section class="panel" aria-label="Start a run">
        <div class="content fields">
          <div>
            <h3>Start a run</h3>
            <p class="hint">Watch it move through the graph, answer its pauses, and open any step to see what it changed.</p>
          </div>
          <label class="field">
            <span class="label">Thread id<small>optional</small></span>
            <input value=${typedId} placeholder=${generatedId} onInput=${(event) => setTypedId(event.target.value)} />
          </label>
          <${StartForm} graph=${graph} threadId=${thread} draftKey="" onStarted=${onStarted} />
        </div>
      </section>
    </main>`;
}

// A state's messages as a conversation, and the box that adds to it.
import { count } from "./format.js";
import { useAction } from "./hooks.js";
import { html, useLayoutEffect, useRef, useState } from "./html.js";
import { Icon } from "./icons.js";
import { useDraft } from "./storage.js";
import { LongText, Tree } from "./tree.js";
import { Button, Empty, ErrorNote } from "./ui.js";

const PAGE = 100;
const LONG_MESSAGE = 4000;
const NEAR_THE_END = 80;

/** Text from a model or a tool: a tree if it is a JSON object or list that a tree shows exactly. */
export function Payload({ text }) {
  try {
    if (/^\s*[[{]/.test(text) && !/\d{16}/.test(text)) return html`<${Tree} value=${JSON.parse(text)} />`;
  } catch {
    // It only begins like JSON.
  }
  return html`<span class="value"><${LongText} text=${text} /></span>`;
}

function ToolCall({ call, result }) {
  return html`
    <div class="tool" role="group" aria-label="Tool call ${call.name}">
      <header><${Icon} name="tool" /><code>${call.name}</code>${!result && html`<small>no result yet</small>`}</header>
      ${call.arguments && html`<div><${Payload} text=${call.arguments} /></div>`}
      ${result && html`<div class="result"><small>Result</small><${Payload} text=${result.text} /></div>`}
    </div>`;
}

function Message({ message, results }) {
  const { role, text, tokens } = message;
  if (role === "tool")
    return html`<li class="message"><${ToolCall} call=${{ name: message.name ?? "tool" }} result=${message} /></li>`;
  return html`
    <li class="message ${role}" aria-label=${role}>
      ${(role === "system" || message.name) && html`<small>${message.name ?? "System"}</small>`}
      ${message.reasoning && html`<details><summary>Reasoning</summary><p>${message.reasoning}</p></details>`}
      ${text && html`<p class="bubble"><${LongText} text=${text} limit=${LONG_MESSAGE} /></p>`}
      ${message.attachments > 0 && html`<small>${count(message.attachments, "attachment")}</small>`}
      ${message.tool_calls.map((call) => html`<${ToolCall} call=${call} result=${results.get(call.id)} />`)}
      ${tokens && html`<small>${count(tokens.input, "token")} in · ${tokens.output.toLocaleString("en")} out</small>`}
    </li>`;
}

/** Moves each result to the latest call before it that has its id. Some models reuse ids. */
function withResults(messages) {
  const [turns, callers] = [[], new Map()];
  for (const message of messages) {
    const caller = callers.get(message.tool_call_id);
    if (caller && !caller.results.has(message.tool_call_id)) {
      caller.results.set(message.tool_call_id, message);
      continue;
    }
    turns.push({ message, results: new Map() });
    for (const call of message.tool_calls) callers.set(call.id, turns.at(-1));
  }
  return turns;
}

/** A ref for a scrolling element that stays at its end as it grows, unless the reader has scrolled up. */
export function useFollowedEnd() {
  const [element, height] = [useRef(), useRef(0)];
  useLayoutEffect(() => {
    const box = element.current;
    if (!box) return;
    if (box.scrollTop + box.clientHeight >= height.current - NEAR_THE_END) box.scrollTop = box.scrollHeight;
    height.current = box.scrollHeight;
  });
  return element;
}

export function Chat({ messages, streaming }) {
  const [shown, setShown] = useState(PAGE);
  const scroller = useFollowedEnd();
  const turns = withResults(messages);
  const first = Math.max(0, turns.length - shown);
  const tokens = messages.reduce((sum, each) => sum + (each.tokens ? each.tokens.input + each.tokens.output : 0), 0);
  const live = (chunk) =>
    html`<li key="live ${chunk.id}" class="message assistant"><p class="bubble streaming">${chunk.text}</p></li>`;
  return html`
    <div class="content" ref=${scroller}>
      ${!turns.length && !streaming.length && html`<${Empty} icon="chat" title="No messages"><p>The state has none at this step.</p><//>`}
      ${first > 0 && html`<p class="gap"><button type="button" class="link" onClick=${() => setShown(shown + PAGE)}>Show earlier messages</button></p>`}
      <ol class="chat" aria-label="Messages">
        ${turns.slice(first).map((turn, place) => html`<${Message} key=${first + place} ...${turn} />`)}
        ${streaming.map(live)}
      </ol>
      ${tokens > 0 && html`<p class="gap">${count(tokens, "token")} in this conversation</p>`}
    </div>`;
}

// A thread's first message replaces the box with the thread's own, which then takes the focus.
let takesFocus = false;

/** `onSubmit` gets a run's inputs as JSON text. */
export function Composer({ draftKey, isWaiting, onSubmit }) {
  const [text, setText] = useDraft(`message ${draftKey}`, "");
  const action = useAction();
  const box = useRef();
  useLayoutEffect(() => {
    if (takesFocus) box.current.focus();
    takesFocus = false;
  }, []);
  const isReady = text.trim() && !action.isBusy && !isWaiting;
  function submit(event) {
    event.preventDefault();
    if (!isReady) return;
    takesFocus = draftKey === "";
    action.perform(async () => {
      await onSubmit(JSON.stringify({ messages: [{ role: "user", content: text }] }));
      setText(undefined);
    });
  }
  // While an input method is composing, as for Chinese, Enter picks a word. Safari says so only by the key code.
  const isSend = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229;
  return html`
    <form onSubmit=${submit}>
      <div class="composer">
        <textarea ref=${box} rows="1" aria-label="Message" placeholder="Write a message" value=${text}
          onInput=${(event) => setText(event.target.value)} onKeyDown=${(event) => isSend(event) && submit(event)} />
        <${Button} type="submit" kind="primary" icon="send" label="Send" disabled=${!isReady} />
      </div>
      <${ErrorNote} error=${action.error} />
    </form>`;
}

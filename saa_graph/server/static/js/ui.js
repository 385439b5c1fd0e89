// The small parts that every screen uses.
import { STATUS_NAMES } from "./format.js";
import { classes, html, useLayoutEffect, useRef } from "./html.js";
import { Icon } from "./icons.js";

/** With a `label`, the button shows only its icon. */
export function Button({ icon, kind, label, children, ...rest }) {
  return html`
    <button type="button" class=${classes("button", kind, label && "square")} aria-label=${label} title=${label} ...${rest}>
      ${icon && html`<${Icon} name=${icon} />`}${children}
    </button>`;
}

export function Status({ status }) {
  return html`<span class="status ${status}"><span class="dot" />${STATUS_NAMES[status]}</span>`;
}

export function Empty({ icon, title, children }) {
  return html`
    <div class="empty">
      ${icon && html`<span class="emblem"><${Icon} name=${icon} /></span>`}
      <h3>${title}</h3>
      ${children}
    </div>`;
}

export function ErrorNote({ error }) {
  return error && html`<p class="error-note" role="alert"><${Icon} name="alert" /><span>${error.message}</span></p>`;
}

export const Loading = () => html`<div class="loading" role="status" aria-label="Loading"><i /><i /><i /></div>`;

/** A row of buttons of which one is pressed. `options` are pairs of a value and what to show. */
export function Choice({ label, options, value, onChange }) {
  const option = ([each, content]) =>
    html`<button type="button" aria-pressed=${each === value} onClick=${() => onChange(each)}>${content}</button>`;
  return html`<div class="choice" role="group" aria-label=${label}>${options.map(option)}</div>`;
}

export function Dialog({ title, wide, onClose, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current.showModal();
    (dialog.current.querySelector("textarea") ?? dialog.current).focus();
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  return html`
    <dialog ref=${dialog} tabindex="-1" class=${classes(wide && "wide")} aria-label=${title} onClose=${onClose}>
      <header><h2>${title}</h2><${Button} icon="close" kind="quiet" label="Close" onClick=${onClose} /></header>
      ${children}
    </dialog>`;
}

// Keeps the token and what has been typed for as long as the tab is open, reloads included.
import { useState } from "./html.js";

const nameOf = (key) => `saa ${location.pathname} ${key}`;

export function recall(key, storage = sessionStorage) {
  return JSON.parse(storage.getItem(nameOf(key))) ?? undefined;
}

export function remember(key, value, storage = sessionStorage) {
  try {
    if (value === undefined) storage.removeItem(nameOf(key));
    else storage.setItem(nameOf(key), JSON.stringify(value));
  } catch (error) {
    // A full storage must not stop the typing.
    console.warn(error);
  }
}

/** `useState` that survives a reload. Setting undefined forgets the value. */
export function useDraft(key, initial, storage = sessionStorage) {
  const [held, hold] = useState({});
  const value = held.key === key ? held.value : recall(key, storage);
  const set = (next) => {
    remember(key, next, storage);
    hold({ key, value: next });
  };
  return [value ?? initial, set];
}

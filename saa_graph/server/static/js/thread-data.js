// Keeps all that is shown of one thread up to date.
import { events, threadPath, withQuery } from "./api.js";
import { useResource } from "./hooks.js";
import { useEffect, useState } from "./html.js";

const POLL_MILLISECONDS = 1500;
const REFRESH_MILLISECONDS = 120;
const IDLE = { running: [], chunks: [] };

/** The running nodes and their text so far. Calls `onStep` as steps end, at a rate that the page can keep up with. */
function useProgress(threadId, isRunning, onStep) {
  const [progress, setProgress] = useState(IDLE);
  useEffect(() => {
    if (!isRunning) return setProgress(IDLE);
    const aborter = new AbortController();
    let isStale = false;
    async function follow() {
      let last = IDLE;
      for await (const event of events(threadPath(threadId, "progress"), aborter.signal)) {
        if (event.type !== "progress") return;
        const textOf = (chunk) => (last.chunks.find((each) => each.id === chunk.id)?.text ?? "") + chunk.text;
        isStale ||= event.steps !== last.steps;
        last = { ...event, chunks: event.chunks.map((chunk) => ({ ...chunk, text: textOf(chunk) })) };
        setProgress(last);
      }
    }
    async function keepFollowing() {
      while (!aborter.signal.aborted) {
        // The polling of the status reports a server that has gone.
        await follow().catch(() => {});
        onStep();
        await new Promise((resolve) => setTimeout(resolve, 500));
      }
    }
    const timer = setInterval(() => {
      if (isStale) onStep();
      isStale = false;
    }, REFRESH_MILLISECONDS);
    keepFollowing();
    return () => {
      aborter.abort();
      clearInterval(timer);
    };
  }, [threadId, isRunning]);
  return isRunning ? progress : IDLE;
}

export function useThread(route) {
  const { thread: id, namespace, before } = route;
  const status = useResource(threadPath(id, "status"), { every: POLL_MILLISECONDS });
  const { version, checkpoint_id: newestId } = status.data ?? {};
  const progress = useProgress(id, status.data?.status === "running", status.reload);

  const scope = JSON.stringify(namespace);
  const history = useResource(newestId && withQuery(threadPath(id, "history"), { namespace, before }), {
    version,
    scope,
  });
  const rootId = newestId && (route.checkpoint ?? newestId);
  const selectedId = namespace.length ? (route.step ?? history.data?.steps[0]?.checkpoint_id) : rootId;
  const checkpointPath = selectedId && withQuery(threadPath(id, "checkpoints", selectedId), { namespace });
  const checkpoint = useResource(checkpointPath, { version, scope });
  const path = useResource(rootId && threadPath(id, "checkpoints", rootId, "path"), { version, scope: id });
  return { status, progress, history, checkpoint, path, selectedId, isLatest: rootId === newestId };
}

"""A saver as a Java user would port theirs: five methods, whole states, plain JSON."""

import json
from threading import Lock

from saa_graph import BaseCheckpointSaver, Checkpoint, Optional


class JavaStyleSaver(BaseCheckpointSaver):
    def __init__(self):
        self.threads = {}
        self.lock = Lock()

    def rows(self, config):
        return self.threads.setdefault(config.threadId().orElse(self.THREAD_ID_DEFAULT), [])

    def list(self, config):
        with self.lock:
            rows = [json.loads(row) for row in self.rows(config)]
        return [
            Checkpoint.builder().id(id).nodeId(node).nextNodeId(next_node).state(state).build()
            for id, node, next_node, state in rows
        ]

    def get(self, config):
        wanted = config.checkPointId().orElse(None)
        return Optional.ofNullable(next((each for each in self.list(config) if wanted in (None, each.getId())), None))

    def put(self, config, checkpoint):
        row = json.dumps(
            [checkpoint.getId(), checkpoint.getNodeId(), checkpoint.getNextNodeId(), checkpoint.getState()]
        )
        with self.lock:
            rows = self.rows(config)
            if config.checkPointId().isPresent():
                rows[[json.loads(each)[0] for each in rows].index(config.checkPointId().get())] = row
            else:
                rows.insert(0, row)
        return config.withCheckPointId(checkpoint.getId())

    def clear(self, config):
        with self.lock:
            return bool(self.threads.pop(config.threadId().orElse(self.THREAD_ID_DEFAULT), None))

    def release(self, config):
        tag = BaseCheckpointSaver.Tag(config.threadId().orElse(self.THREAD_ID_DEFAULT), self.list(config))
        self.clear(config)
        return tag

"""One process in the life of a thread. Arguments: database, driver, and a request as JSON. Prints what happened."""

import json
import os
import sys

from saa_graph import START, Command, Send, SqliteSaver, interrupt
from tests.runtime.lab import Lab


def build(lab, dies_in):
    def logging(name):
        def action(state):
            print(json.dumps(f"{name} {state['boat']}") + "\n", end="", flush=True)
            if name == dies_in:
                os._exit(9)
            if name == "sign" and state["boat"] == "skua":
                return {"log": f"signed skua: {interrupt({'boat': 'skua'})}"}
            return {"log": f"{name} {state['boat']}"}

        return action

    inner = lab.child(
        "START > weigh > sign > stamp > END", **{name: logging(name) for name in ("weigh", "sign", "stamp")}
    )
    outer = lab.child(
        "START > board > customs > END", board=logging("board"), customs=lambda state: inner.invoke(state)
    )
    draft = lab.draft("inspect > report > END", inspect=outer)
    sends = [Send("inspect", {"boat": boat}) for boat in ("auk", "skua", "tern")]
    return lab.compile(draft.add_conditional_edges(START, lambda state: sends, ["inspect"]))


def main(database, driver, request):
    request = json.loads(request)
    with SqliteSaver(database) as saver:
        lab = Lab(driver == "async", saver)
        graph = build(lab, request.get("dies_in"))
        seen = (
            None if "inputs" in request else [[each.id(), each.value()] for each in lab.snapshot(graph).interruptions()]
        )
        result = lab.run(graph, Command(answers=request["answers"]) if "answers" in request else request.get("inputs"))
    pauses = [[each.id(), each.value(), each.namespace()] for each in result.interruptions()]
    print(json.dumps({"seen": seen, "log": result.get("log"), "pauses": pauses}))


if __name__ == "__main__":
    main(*sys.argv[1:])

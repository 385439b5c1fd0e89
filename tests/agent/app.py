"""An agent for the command line, and one that a test kills. As a script, that one works until its thread is done."""

import os
import sys
import time

from saa_graph import Command, MissingCheckpointException, SqliteSaver
from saa_graph.agent import HumanInTheLoopHook, ReactAgent
from saa_graph.ai import AssistantMessage, ChatModel, ToolCall, ToolContext
from tests.agent.agents import add, fault, scripted, thread

adder, _ = scripted(
    lambda prompt: "It is 3." if prompt.messages[-1].role == "tool" else ToolCall("1", "add", {"a": 1, "b": 2}),
    tools=[add],
    hooks=[HumanInTheLoopHook(["add"])],
)

ROUNDS = 4


def note(line):
    """One write, which a kill cannot cut."""
    os.write(1, f"{line}\n".encode())


class Model(ChatModel):
    def call(self, prompt):
        note(f"request {fault(prompt.messages) or 'valid'}")
        done = sum(message.role == "assistant" for message in prompt.messages)
        names = {"first": "work", "allowed": "pay", "refused": "pay", "last": "work"}
        calls = [ToolCall(f"{done}-{id}", name) for id, name in names.items()]
        return AssistantMessage("done") if done == ROUNDS else AssistantMessage("", tool_calls=calls)


def work(context: ToolContext):
    note(f"ran {context.tool_call_id} {os.getpid()}")
    time.sleep(0.002)
    return os.getpid()


def pay(context: ToolContext):
    return work(context)


def agent_on(saver, parallel=False):
    hooks = [HumanInTheLoopHook(["pay"])]
    return ReactAgent("a", Model(), [work, pay], hooks=hooks, saver=saver, parallel_tool_execution=parallel)


def finish(agent, config):
    try:
        state = agent.invoke(None, config).get()
    except MissingCheckpointException:
        state = agent.invoke("Go", config).get()
    while pauses := state.interruptions():
        answer = {each.get_id(): each.get_id().endswith("allowed") for each in pauses[0].tool_feedbacks()}
        state = agent.invoke(Command(answers={pauses[0].id(): answer}), config).get()


def main(path):
    """Forks a worker for each line of its input, since an import takes far longer than a run."""
    with SqliteSaver(path) as saver:
        finish(agent_on(saver), thread("imports"))
    note("ready")
    for line in sys.stdin:
        name, parallel = line.split()
        if (pid := os.fork()) == 0:
            with SqliteSaver(path) as saver:
                agent = agent_on(saver, parallel == "True")
                note(f"started {os.getpid()}")
                finish(agent, thread(name))
            note("finished")
            time.sleep(120)  # The test kills every worker, so this one keeps its id until then.
            os._exit(0)
        note(f"ended {os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])}")


if __name__ == "__main__":
    main(sys.argv[1])

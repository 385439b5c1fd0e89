"""A thread that paused deep inside flows and an agent's tool goes on in another process."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

from saa_graph import Command, SqliteSaver
from saa_graph.agent import (
    AgentTool,
    HumanInTheLoopHook,
    LlmRoutingAgent,
    LoopAgent,
    LoopMode,
    ParallelAgent,
    ReactAgent,
    SequentialAgent,
)
from saa_graph.ai import ToolCall, ToolResponseMessage
from saa_graph.testing import ScriptedChatModel
from tests.agent.agents import thread


def take_a_turn(folder):
    """Starts the thread or approves its pause, and prints each piece of work that it does."""

    def model(name, *calls, says="done"):
        def reply(prompt):
            sys.stdout.write(f"{name}\n")
            return list(calls) if calls and not isinstance(prompt.messages[-1], ToolResponseMessage) else says

        return ScriptedChatModel(reply)

    def look():
        sys.stdout.write("look\n")

    def pay():
        sys.stdout.write("pay\n")

    payer = ReactAgent("payer", model("payer", ToolCall("p", "pay")), [pay], hooks=[HumanInTheLoopHook(["pay"])])
    calls = ToolCall("l", "look"), ToolCall("a", "payer", {"input": "pay it"})
    clerk = ReactAgent("clerk", model("clerk", *calls), [look, AgentTool(payer)])
    fan = ParallelAgent("fan", [ReactAgent("beside", model("beside")), clerk])
    steps = SequentialAgent("steps", [ReactAgent("first", model("first")), fan])
    loop = LoopAgent("loop", steps, loop_strategy=LoopMode.count(2))
    with SqliteSaver(Path(folder) / "runs.db") as saver:
        desk = LlmRoutingAgent("desk", [loop], model=model("desk", says="loop"), saver=saver)
        given = Command(resume="approve") if desk.get_and_compile_graph().state_of(thread()).is_present() else "go"
        print("paused" if desk.invoke(given, thread()).get().interruptions() else "ended")


def test_a_resume_in_a_new_process_repeats_no_model_call_and_no_tool(tmp_path):
    def turn():
        command = [sys.executable, "-c", f"import {__name__} as t; t.take_a_turn({str(tmp_path)!r})"]
        done = subprocess.run(command, cwd=Path(__file__).parents[3], stdout=subprocess.PIPE, text=True, check=True)
        return Counter(done.stdout.split())

    to_the_pause = Counter(["first", "beside", "clerk", "look", "payer", "paused"])
    from_the_pause = Counter(["pay", "payer", "clerk"])
    assert turn() == Counter(["desk"]) + to_the_pause
    assert turn() == from_the_pause + to_the_pause
    assert turn() == from_the_pause + Counter(["ended"])

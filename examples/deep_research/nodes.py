"""The nodes. The plan is written once; `DispatchNode` and the workers then change its steps in place."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from examples.chat_model import ChatModel, prompt
from examples.deep_research.plan import Plan, SearchEngine, Status, StepType, parse_plan
from saa_graph import END, EdgeAction, NodeAction, OverAllState, ReplaceStrategy, StreamingChatGenerator
from saa_graph.ai import ChatClient

WORKERS = {
    StepType.RESEARCH: [f"researcher_{number}" for number in range(4)],
    StepType.PROCESSING: [f"coder_{number}" for number in range(4)],
}

COORDINATE = "Answer with the one word research if the message needs research. Otherwise answer the message."
REWRITE = "Rewrite the question as a search query."
BACKGROUND = "Give some background on the topic, as this kind of source would: "
PLAN = "Plan the research, one step on each line. Start each line with 'research:' or 'processing:'."
WORK = "Carry out this step of a research plan, briefly."
REPORT = "Write a short report from these findings."


class NextNodeDispatcher(EdgeAction):
    """Goes where the node before it said."""

    def __init__(self, node_id: str) -> None:
        self.key = f"{node_id}_next_node"

    def apply(self, state: OverAllState) -> str:
        return state.value(self.key, END)


def plan_of(state: OverAllState) -> Plan:
    return state.value("current_plan", Plan).orElseThrow()


def passages_about(query: str, passages: Sequence[str]) -> list[str]:
    """Stands in for a vector store: the passages that share a long word with the query."""
    words = {word.strip("?.,!") for word in query.lower().split() if len(word) > 4}
    return [passage for passage in passages if any(word in passage.lower() for word in words)]


class ModelNode(NodeAction):
    def __init__(self, model: ChatModel) -> None:
        self.model = model

    def ask(self, instruction: str, text: str) -> str:
        return ChatClient.create(self.model).prompt().system(instruction).user(text).call().content()

    def stream(
        self,
        state: OverAllState,
        label: str,
        title: str,
        instruction: str,
        text: str,
        on_end: Callable[[str], Mapping[str, Any]],
    ) -> object:
        """A generator of the model's reply, whose chunks carry a title for the web layer in their state."""
        state.registerKeyAndStrategy(f"{label}_step_title", ReplaceStrategy())
        state.input({f"{label}_step_title": title})
        return (
            StreamingChatGenerator.builder()
            .startingNode(label)
            .startingState(state)
            .mapResult(lambda response: on_end(response.getResult().getOutput().getText()))
            .build(self.model.stream(prompt(instruction, text)))
        )


class CoordinatorNode(ModelNode):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        reply = self.ask(COORDINATE, state.value("query", ""))
        if "research" in reply.lower():
            return {"coordinator_next_node": "rewrite", "plan_iterations": 0, "feed_back_content": None}
        return {"coordinator_next_node": END, "output": reply}


class RewriteNode(ModelNode):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        query = self.ask(REWRITE, state.value("query", "")).strip()
        next_node = "file_rag" if state.value("user_files").isPresent() else "background"
        return {"optimized_query": query, "rewrite_next_node": next_node if query else END}


class FileRagNode(NodeAction):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        passages = passages_about(state.value("query", ""), state.value("user_files", list[str]).get())
        is_stuck = not passages and state.value("files_required", False)
        return {"file_rag_content": passages, "file_rag_next_node": END if is_stuck else "background"}


class BackgroundNode(ModelNode):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        engine = state.value("search_engine", SearchEngine).orElse(SearchEngine.WEB)
        notes = self.ask(BACKGROUND + engine.value, state.value("optimized_query", ""))
        next_node = "planner" if state.value("enable_deep_research", True) else "reporter"
        return {"background_content": notes, "background_next_node": next_node if notes.strip() else END}


class PlannerNode(ModelNode):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        wish = state.value("feed_back_content", str).map(lambda text: f"\nAlso cover: {text}").orElse("")
        text = state.value("query", "") + wish
        generator = self.stream(
            state, "planner_llm_stream", "Planning", PLAN, text, lambda reply: {"planner_content": reply}
        )
        return {"planner_content": generator, "plan_iterations": state.value("plan_iterations", 0) + 1}


class InformationNode(NodeAction):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        plan = parse_plan(state.value("query", ""), state.value("planner_content", ""), state.value("max_step_num", 12))
        if plan.steps:
            next_node = "team" if state.value("auto_accepted_plan", False) else "human_feedback"
        elif may_plan_again(state):
            next_node = "planner"
        else:
            next_node = "reporter" if state.value("report_without_plan", True) else END
        return {"current_plan": plan, "information_next_node": next_node}


def may_plan_again(state: OverAllState) -> bool:
    return state.value("plan_iterations", 0) < state.value("max_plan_iterations", 3)


class HumanFeedbackNode(NodeAction):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        feedback = state.humanFeedback()
        data = {} if feedback is None else feedback.data()
        if data.get("feed_back", False):
            return {"human_feedback_next_node": "team"}
        state.withoutResume()
        wish = data.get("feed_back_content")
        next_node = "planner" if wish and may_plan_again(state) else END
        return {"human_feedback_next_node": next_node, "feed_back_content": wish}


class TeamNode(NodeAction):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        plan = plan_of(state)
        if plan.unfinished():
            return {"team_next_node": "dispatch"}
        return {"team_next_node": "kb_decision" if any(step.result for step in plan.steps) else END}


class DispatchNode(NodeAction):
    """Gives each worker one step. Processing waits until all research is done."""

    def apply(self, state: OverAllState) -> dict[str, Any]:
        steps = plan_of(state).unfinished()
        ready = [step for step in steps if step.type is StepType.RESEARCH] or steps
        for step, worker in zip(ready, WORKERS[ready[0].type], strict=False):
            step.status, step.worker = Status.ASSIGNED, worker
        return {}


class WorkerNode(ModelNode):
    def __init__(self, model: ChatModel, name: str) -> None:
        super().__init__(model)
        self.name = name

    def apply(self, state: OverAllState) -> dict[str, Any]:
        step = next((step for step in plan_of(state).unfinished() if step.worker == self.name), None)
        if step is None:
            return {}
        step.status = Status.PROCESSING
        key = f"{self.name}_content"

        def finish(reply: str) -> dict[str, Any]:
            step.status, step.result = Status.COMPLETED, reply
            return {key: reply}

        return {key: self.stream(state, f"{self.name}_llm_stream", step.title, WORK, step.title, finish)}


class KnowledgeBaseDecisionNode(NodeAction):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        if not state.value("enable_report", True):
            return {"kb_decision_next_node": END}
        return {"kb_decision_next_node": "kb_rag" if state.value("knowledge_base").isPresent() else "reporter"}


class KnowledgeBaseRagNode(NodeAction):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        passages = state.value("knowledge_base", list[str]).get()
        return {"kb_rag_content": passages_about(state.value("query", ""), passages)}


class ReporterNode(ModelNode):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        steps = state.value("current_plan", Plan).map(lambda plan: plan.steps).orElse([])
        findings = [
            state.value("background_content", ""),
            *state.value("file_rag_content", list[str]).orElse([]),
            *(step.result for step in steps if step.result),
            *state.value("kb_rag_content", list[str]).orElse([]),
        ]
        generator = self.stream(
            state, "reporter_llm_stream", "Report", REPORT, "\n".join(findings), lambda reply: {"final_report": reply}
        )
        return {"final_report": generator}

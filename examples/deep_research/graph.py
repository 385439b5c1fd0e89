"""Wires the nodes together."""

from examples.chat_model import ChatModel, chat_model
from examples.deep_research import nodes
from examples.deep_research.plan import Plan, SearchEngine
from examples.deep_research.script import script
from saa_graph import (
    END,
    START,
    BaseCheckpointSaver,
    CompileConfig,
    CompiledGraph,
    EdgeMappings,
    JacksonStateSerializer,
    KeyStrategy,
    MemorySaver,
    ReplaceStrategy,
    SaverConfig,
    SaverConstant,
    StateGraph,
    edge_async,
    node_async,
)
from saa_graph.observation import GraphObservationLifecycleListener, ObservationRegistry

ROUTES = {
    "coordinator": ["rewrite"],
    "rewrite": ["file_rag", "background"],
    "file_rag": ["background"],
    "background": ["planner", "reporter"],
    "information": ["human_feedback", "team", "planner", "reporter"],
    "human_feedback": ["planner", "team"],
    "team": ["dispatch", "kb_decision"],
    "kb_decision": ["kb_rag", "reporter"],
}
"""Where each deciding node may lead, besides END."""

WORKERS = [worker for workers in nodes.WORKERS.values() for worker in workers]


def key_strategies() -> dict[str, KeyStrategy]:
    """As in the Java application, three inputs and `output` have none, so they are replaced as well."""
    keys = [
        *("query", "search_engine", "user_files", "knowledge_base", "enable_deep_research", "auto_accepted_plan"),
        *("max_step_num", "max_plan_iterations", "optimized_query", "plan_iterations", "current_plan", "final_report"),
        *(f"{node_id}_next_node" for node_id in ROUTES),
        *(f"{name}_content" for name in ("file_rag", "background", "planner", "feed_back", "kb_rag", *WORKERS)),
    ]
    return {key: ReplaceStrategy() for key in keys}


def build_state_graph(model: ChatModel) -> StateGraph:
    graph = (
        StateGraph("Deep research", key_strategies, JacksonStateSerializer(types=[Plan, SearchEngine]))
        .addNode("coordinator", node_async(nodes.CoordinatorNode(model)))
        .addNode("rewrite", node_async(nodes.RewriteNode(model)))
        .addNode("file_rag", node_async(nodes.FileRagNode()))
        .addNode("background", node_async(nodes.BackgroundNode(model)))
        .addNode("planner", node_async(nodes.PlannerNode(model)))
        .addNode("information", node_async(nodes.InformationNode()))
        .addNode("human_feedback", node_async(nodes.HumanFeedbackNode()))
        .addNode("team", node_async(nodes.TeamNode()))
        .addNode("dispatch", node_async(nodes.DispatchNode()))
        .addNode("kb_decision", node_async(nodes.KnowledgeBaseDecisionNode()))
        .addNode("kb_rag", node_async(nodes.KnowledgeBaseRagNode()))
        .addNode("reporter", node_async(nodes.ReporterNode(model)))
        .addEdge(START, "coordinator")
        .addEdge("planner", "information")
        .addEdge("kb_rag", "reporter")
        .addEdge("reporter", END)
    )
    for worker in WORKERS:
        graph.addNode(worker, node_async(nodes.WorkerNode(model, worker)))
        graph.addEdge("dispatch", worker).addEdge(worker, "team")
    for node_id, targets in ROUTES.items():
        mappings = EdgeMappings.builder().to(targets).toEND().build()
        graph.addConditionalEdges(node_id, edge_async(nodes.NextNodeDispatcher(node_id)), mappings)
    return graph


def build_graph(
    model: ChatModel | None = None,
    saver: BaseCheckpointSaver | None = None,
    registry: ObservationRegistry = ObservationRegistry.NOOP,
) -> CompiledGraph:
    config = (
        CompileConfig.builder()
        .saverConfig(SaverConfig.builder().register(SaverConstant.DB, saver or MemorySaver()).build())
        .interruptBefore("human_feedback")
        .withLifecycleListener(GraphObservationLifecycleListener(registry))
        .build()
    )
    graph = build_state_graph(model or chat_model(script)).compile(config)
    graph.setMaxIterations(50)
    return graph

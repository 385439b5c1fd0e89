"""Ready-made nodes: for models, tools, HTTP, MCP, retrieval, templates, variables and lists.

It imports without extras. A node that needs one names it when it is made.
"""

from saa_graph.node.assigner import AssignerNode
from saa_graph.node.classifier import QuestionClassifierNode
from saa_graph.node.errors import HttpNodeException, NodeInputException
from saa_graph.node.http.node import HttpMethod, HttpNode
from saa_graph.node.iteration import IterationNode
from saa_graph.node.knowledge import KnowledgeRetrievalNode
from saa_graph.node.list_operator import ListOperatorNode
from saa_graph.node.llm import LlmNode
from saa_graph.node.mcp import McpNode
from saa_graph.node.parameters import ParameterParsingNode
from saa_graph.node.templates import AnswerNode, TemplateTransformNode
from saa_graph.node.tool import ToolNode
from saa_graph.node.variables import BranchNode, VariableAggregatorNode
from saa_graph.runtime.human_node import HumanNode

__all__ = [
    "AnswerNode",
    "AssignerNode",
    "BranchNode",
    "HttpMethod",
    "HttpNode",
    "HttpNodeException",
    "HumanNode",
    "IterationNode",
    "KnowledgeRetrievalNode",
    "ListOperatorNode",
    "LlmNode",
    "McpNode",
    "NodeInputException",
    "ParameterParsingNode",
    "QuestionClassifierNode",
    "TemplateTransformNode",
    "ToolNode",
    "VariableAggregatorNode",
]

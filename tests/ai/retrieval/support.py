import json

from saa_graph.ai import EmbeddingModel


class Literal(EmbeddingModel):
    """Each text is its own vector, in JSON."""

    def embed_all(self, texts):
        return [json.loads(text) for text in texts]


def ids(documents):
    return [document.id for document in documents]

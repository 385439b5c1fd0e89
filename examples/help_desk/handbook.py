"""The shop's handbook, in a vector store."""

import re
from collections.abc import Sequence
from zlib import crc32

from saa_graph.ai import Document, EmbeddingModel, SearchRequest, SimpleVectorStore, Tool

PASSAGES = [
    "Refunds: we refund broken or unwanted items within 30 days of delivery.",
    "Shipping: parcels leave within two working days, and shipping is free above 50.",
    "Opening hours: the shop is open from nine to six, Monday to Saturday.",
]
_DIMENSIONS = 1024


class WordCounts(EmbeddingModel):
    """Stands in for an embedding model, such as `OpenAiEmbeddingModel`. Texts that share words are near."""

    def embed_all(self, texts: Sequence[str]) -> list[list[float]]:
        vectors = [[0.01] + [0.0] * _DIMENSIONS for _ in texts]  # A store refuses a vector of zeros.
        for text, vector in zip(texts, vectors, strict=True):
            for word in re.findall(r"\w{4,}", text.lower()):
                vector[1 + crc32(word.encode()) % _DIMENSIONS] += 1
        return vectors


class Handbook:
    def __init__(self, embedding_model: EmbeddingModel) -> None:
        self._store = SimpleVectorStore(embedding_model)
        self._store.add([Document(passage) for passage in PASSAGES])

    @Tool(description="Finds the passage of the shop's handbook that is nearest to a question.")
    def search_handbook(self, question: str) -> str:
        found = self._store.similarity_search(SearchRequest(question, top_k=1, similarity_threshold=0.05))
        return found[0].text if found else "The handbook says nothing about that."

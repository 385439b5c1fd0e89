"""What a run shows its caller, and the generators that carry it."""

__all__: list[str] = []

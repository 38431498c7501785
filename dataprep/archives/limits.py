"""How much an archive may unpack to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """How much an archive may hold."""

    size: int | None = None
    members: int = 10_000_000

    def size_for(self, packed: int) -> int:
        """Real data seldom shrinks 200-fold, while an archive made to fill a disk does."""
        return self.size or max(4 * 10**9, 200 * packed)

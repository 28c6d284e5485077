"""What `ask` gives."""

from askeval.core.arrays import Floats, Ints
from askeval.core.space import Params, Space


class Batch:
    """Points to evaluate. Each row of `x` has one column per parameter; a choice is its index."""

    def __init__(self, ids: Ints, x: Floats, space: Space) -> None:
        self.ids = ids
        self.x = x.copy()  # the user may change it
        self._x = x
        self._space = space
        self._params: list[Params] | None = None

    @property
    def params(self) -> list[Params]:
        """The same points by name, with true integers and the choices themselves."""
        if self._params is None:
            self._params = self._space.params(self._x)
        return self._params

    def __len__(self) -> int:
        return len(self._x)

    def __repr__(self) -> str:
        return f"Batch(ids={self.ids!r}, x={self.x!r})"

"""Growing on rows in memory, which are sorted once and then handed down the tree."""

from collections.abc import Sequence

import numpy as np

from treerules.errors import DataError
from treerules.learn.features import Feature
from treerules.learn.growing import Division, Grower, Level, Observer, starts_of
from treerules.learn.partition import partition, renumber
from treerules.learn.samples import Samples, sorted_entries
from treerules.learn.settings import Settings
from treerules.tables.table import Array
from treerules.threads import in_parallel

MOST_ENTRIES = 2**29


class RowGrower(Grower):
    def __init__(
        self,
        features: Sequence[Feature],
        labels: Array,
        weights: Array | None,
        classes: int,
        settings: Settings,
        observer: Observer | None,
    ) -> None:
        super().__init__(features, len(labels), np.bincount(labels, weights, classes) * 1.0, settings, observer)
        self.labels, self.weights = labels, np.empty(0) if weights is None else weights

    def _root_samples(self) -> tuple[Array, Samples, Array]:
        size = len(self.labels)
        samples = Samples(np.arange(size, dtype=np.uint32), self.labels.astype(np.uint16), self.weights, np.empty(0))
        return np.array([0, size]), samples, sorted_entries(self.features, size)

    def _open_samples(self, level: Level, division: Division) -> tuple[Array, Samples, Array]:
        entries, starts, (_, firsts, children, is_open, routes) = level.entries, level.starts, division
        new_starts = starts_of((children["held"] + children["shared"])[is_open])
        places = np.full(len(children), -1)
        places[is_open] = new_starts[:-1]
        samples, moved = self._room(level, new_starts[-1], bool(children["shared"].any()))
        renumber(starts, firsts, children, places, level.samples, samples, routes)
        in_parallel(
            lambda a, b: partition(entries[a:b], starts, firsts, children, places, routes, moved[a:b]),
            len(entries),
            level.cells,
        )
        return new_starts, samples, moved

    def _room(self, level: Level, size: int, shared: bool) -> tuple[Samples, Array]:
        """Space for the next level's samples and entries."""
        old = level.samples
        if shared and size * len(level.entries) > max(MOST_ENTRIES, 4 * level.entries.size):
            raise DataError(
                "sharing the rows with blanks among so many branches would not fit in memory; "
                "use the cart algorithm, or leave out the column with the most categories"
            )
        weights, shares = (np.empty(size if shared or len(each) else 0) for each in (old.weights, old.shares))
        # Partitioning writes one entry past the last that it keeps.
        entries = np.empty((len(level.entries), size + 1), np.int64) if self.sharing else level.entries
        return Samples(np.empty(size, old.rows.dtype), np.empty(size, old.labels.dtype), weights, shares), entries

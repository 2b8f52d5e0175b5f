"""Tables of figures, printed in aligned columns."""

from collections.abc import Iterable, Sequence

from treerules.messages import visible

UNFOLDED = 10_000  # A width at which no figure is ever broken in two.


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1, err: bool = False) -> None:
    """The first `labels` columns are words, and the rest are figures."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(Text(visible(heading)), justify="left" if position < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(visible(f"{cell:,}" if isinstance(cell, int) else str(cell))) for cell in row))
    Console(stderr=err, width=UNFOLDED).print(table)

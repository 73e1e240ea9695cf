"""A table that belongs to no format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | tuple[float, float] | None = None  # the number or interval behind the text, for sorting and CSV
    shade: float | None = None  # from 0 to 1, in a heat map
    bold: bool = False


UNKNOWN = Cell("–")


@dataclass(frozen=True)
class Table:
    heading: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""
    scope: str = ""  # the task and reviews, for a table that is read away from its heading

    @property
    def title(self) -> str:
        return f"{self.heading}. {self.scope}" if self.scope else self.heading

    @property
    def is_matrix(self) -> bool:
        """Whether it is a heat map, whose columns are labels."""
        return bool(self.rows) and self.rows[0][-1].shade is not None

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers, which are aligned to the right."""
        return [
            any(row[column].value is not None for row in self.rows) or all(row[column] is UNKNOWN for row in self.rows)
            for column in range(len(self.columns))
        ]

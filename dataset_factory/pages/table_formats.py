"""Result tables as Markdown, CSV or LaTeX. Users' text stays text in each."""

from collections.abc import Callable, Sequence

from ..folder.spreadsheet import to_csv_bytes
from . import markdown
from .results import MISSING, Figure, Table

_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        # After a row's end, LaTeX would read these as its options.
        **{mark: f"{{{mark}}}" for mark in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "λ": r"$\lambda$",
        "α": r"$\alpha$",
        "–": "--",
    }
)


def records(tables: Sequence[Table]) -> list[dict[str, str | float]]:
    """A record for each row, with exact numbers. The interval of a figure X is "X ±", or
    "X low" and "X high"."""
    found = []
    for table in tables:
        for row in table.rows:
            record: dict[str, str | float] = {"table": table.title}
            for title, cell in zip(table.header, row, strict=True):
                if cell != MISSING:
                    record[title] = cell.value if isinstance(cell, Figure) else cell
                if isinstance(cell, Figure) and cell.half_width is not None:
                    record[f"{title} ±"] = cell.half_width
                if isinstance(cell, Figure) and cell.interval:
                    record[f"{title} low"], record[f"{title} high"] = cell.interval
            found.append(record)
    return found


def to_markdown(tables: Sequence[Table]) -> str:
    return "\n".join(
        f"## {t.title}\n\n{markdown.text(t.note)}\n\n{markdown.table(t.header, t.rows)}\n"
        for t in tables
    )


def to_csv(tables: Sequence[Table]) -> str:
    """One table, with the columns of all."""
    rows = records(tables)
    header = list(dict.fromkeys(["table", *(title for row in rows for title in row)]))
    content = to_csv_bytes(header, ([row.get(title) for title in header] for row in rows))
    return content.decode().replace("\r\n", "\n")


def to_latex(tables: Sequence[Table]) -> str:
    return "\n".join(map(_latex_table, tables))


def _latex_table(table: Table) -> str:
    """For the package booktabs. Text that all rows share moves to the caption, to fit a page."""
    kept, shared = {}, []
    for index, (title, *cells) in enumerate(zip(table.header, *table.rows, strict=True)):
        numeric = any(isinstance(cell, Figure) for cell in cells)
        if index < 2 or numeric or len(set(cells)) > 1:
            kept[index] = "r" if numeric else "l"
        else:
            shared.append(f"{title}: {cells[0]}")
    caption = f"{table.title} ({'; '.join(shared)})." if shared else f"{table.title}."
    header, *rows = (
        " & ".join(_latex(row[index]) for index in kept) + r" \\"
        for row in (table.header, *table.rows)
    )
    lines = [
        *(r"\begin{table}", r"\centering", rf"\caption{{{_latex(f'{caption} {table.note}')}}}"),
        *(rf"\begin{{tabular}}{{{''.join(kept.values())}}}", r"\toprule", header, r"\midrule"),
        *(*rows, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
    ]
    return "\n".join(lines)


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


FORMATS: dict[str, Callable[[Sequence[Table]], str]] = {
    "markdown": to_markdown,
    "csv": to_csv,
    "latex": to_latex,
}

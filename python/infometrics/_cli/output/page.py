"""A document and its plots as one HTML page that runs no script and loads nothing."""

import base64
import html
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..outputs import PAGE_START
from .document import Note, Part, visible

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; background: #fff; max-width: 72rem;
  margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; }
h2 { font-size: 1.05rem; margin: 1.8rem 0 .4rem; }
h1, h2, p { overflow-wrap: anywhere; }
section { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #e3e7ee; }
thead th { border-bottom-color: #8a94a6; }
.grid { font-size: 13px; white-space: nowrap; }
.grid th, .grid td { padding: .2rem .45rem; }
.text { text-align: left; }
.facts th { font-weight: normal; }
.facts td:first-of-type { font-weight: 600; }
.facts td:last-child { color: #566074; }
.note { background: #f3f5f9; border-left: 3px solid #8a94a6; padding: .5rem .8rem; }
.warning { background: #fff4e5; border-left-color: #d55e00; }
.plots { display: flex; flex-wrap: wrap; gap: 1rem; margin-top: 1.8rem; align-items: flex-start; }
img { max-width: min(100%, 35.4rem); }
img.wide { max-width: 100%; }
"""


@dataclass(frozen=True)
class Plot:
    description: str
    draw: Callable[[Any], object]  # Given matplotlib axes.
    inches: tuple[float, float] = (5.8, 4.8)


def render(title: str, above: Iterable[Part], plots: Iterable[Plot], below: Iterable[Part]) -> bytes:
    lines = [
        PAGE_START,
        f"<title>{_text(title)}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{_text(title)}</h1>",
        *map(_part, above),
        f'<div class="plots">{"".join(map(_image, plots))}</div>',
        *map(_part, below),
        "</body></html>\n",
    ]
    return "\n".join(lines).encode()


def _text(text: str) -> str:
    return html.escape(visible(text))


def _part(part: Part) -> str:
    if isinstance(part, Note):
        kind = "note warning" if part.text.startswith(("Warning", "Gate failed")) else "note"
        return f'<p class="{kind}">{_text(part.text)}</p>'
    head = f"<thead>{_row(part.header, len(part.header), part.text_columns)}</thead>" if part.header else ""
    body = "\n".join(_row(row, 1, part.text_columns) for row in part.rows)
    table = f'<table class="{"grid" if head else "facts"}">{head}<tbody>{body}</tbody></table>'
    return f"<h2>{_text(part.title)}</h2><section>{table}</section>"


def _row(cells: Sequence[str], headings: int, text_columns: int) -> str:
    row = ""
    for i, cell in enumerate(cells):
        tag = "th" if i < headings else "td"
        kind = ' class="text"' if i < text_columns else ""
        row += f"<{tag}{kind}>{_text(cell)}</{tag}>"
    return f"<tr>{row}</tr>"


def _image(plot: Plot) -> str:
    import matplotlib
    from matplotlib.figure import Figure

    # Text stays text for the browser to set: it has fonts for scripts that matplotlib lacks.
    settings: Any = {
        "svg.fonttype": "none",
        "svg.hashsalt": "infometrics",
        "text.usetex": False,
        "date.converter": "concise",
    }
    drawing = io.BytesIO()
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(plot.inches, layout="constrained")
        plot.draw(figure.subplots())
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    # Browsers would close up the spaces that set the parts of a title apart.
    data = base64.b64encode(drawing.getvalue().replace(b"<text ", b'<text xml:space="preserve" ')).decode()
    kind = "wide" if plot.inches[0] > 2 * plot.inches[1] else "narrow"
    return f'<img class="{kind}" alt="{_text(plot.description)}" src="data:image/svg+xml;base64,{data}">'

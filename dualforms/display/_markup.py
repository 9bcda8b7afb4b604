"""HTML parts. Styles are inline and text takes the page's colour, to suit any theme and untrusted output."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from dualforms._core.text import printable

_RULE = "1px solid rgba(128, 128, 128, 0.35)"
_PLAIN = 'class="mathjax_ignore tex2jax_ignore"'
# Each is dark enough for white text. The word carries the meaning, and the colour only repeats it.
_GOOD, _DOUBTFUL, _BAD, _NEUTRAL = "#00695c", "#8a5a00", "#b3261e", "#5f6368"
_STATES = {"optimal": _GOOD, "holds": _GOOD, "inexact": _DOUBTFUL}
_STATES |= dict.fromkeys(["suboptimal", "infeasible", "broken", "failed", "error"], _BAD)


class Html(str):
    """Markup that is already safe. Any other string is text."""


def text(value: Any) -> str:
    if isinstance(value, Html):
        return value
    # MathJax never matches a delimiter across tags, so this holds even where the classes above are unknown.
    return escape(printable(value)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def badge(state: Any) -> Html:
    colour = _STATES.get(str(state), _NEUTRAL)
    style = f"background-color: {colour}; color: #ffffff; padding: 1px 7px; border-radius: 4px"
    return Html(f'<span style="{style}">{text(state)}</span>')


def paragraph(*parts: Any) -> Html:
    return Html(f'<div {_PLAIN} style="margin: 6px 0">{" ".join(map(text, parts))}</div>')


def strong(value: Any) -> Html:
    return Html(f"<strong>{text(value)}</strong>")


def notes(lines: Iterable[Any], label: str = "") -> Html:
    return Html("".join(paragraph(*[strong(label)] * bool(label), line) for line in lines))


def formula(latex: str) -> Html:
    return Html(f'<div style="overflow-x: auto">$${escape(latex, quote=False)}$$</div>')


def preformatted(value: Any) -> Html:
    return Html(f"<pre {_PLAIN}>" + "\n".join(map(text, str(value).split("\n"))) + "</pre>")


def table(rows: Iterable[Sequence[Any]], headers: Sequence[str] = (), align: str = "") -> Html:
    """`align` has "l" or "r" for each column. With no headers, the first column names the rows."""

    def line(cells: Sequence[Any], header: bool) -> str:
        tags = ["th" if header or (k == 0 and not headers) else "td" for k in range(len(cells))]
        sides = ["right" if align[k : k + 1] == "r" else "left" for k in range(len(cells))]
        style = f"padding: 3px 10px; border-bottom: {_RULE}; text-align: "
        parts = zip(tags, sides, cells, strict=True)
        return "<tr>" + "".join(f'<{t} style="{style}{s}">{text(c)}</{t}>' for t, s, c in parts) + "</tr>"

    body = "".join(line(row, False) for row in rows)
    if not body:
        return Html()
    head = f"<thead>{line(headers, True)}</thead>" if headers else ""
    style = "border-collapse: collapse; margin: 8px 0; table-layout: auto"
    whole = f'<table style="{style}">{head}<tbody>{body}</tbody></table>'
    return Html(f'<div {_PLAIN} style="overflow-x: auto">{whole}</div>')


def card(title: str, subject: Sequence[Any], *parts: Html) -> Html:
    return Html(f'<div class="dualforms">{paragraph(strong(title), *subject)}{"".join(parts)}</div>')

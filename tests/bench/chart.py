"""Bar charts as one SVG file, which reads on a light page and on a dark one."""

from html import escape
from pathlib import Path
from typing import NamedTuple

WIDTH, LABELS, BARS, ROW = 720, 110, 500, 24


class Bar(NamedTuple):
    name: str
    value: float
    shown: str


def draw(groups: dict[str, list[Bar]], file: Path) -> None:
    """Each group has a linear scale of its own, and its first bar is ours."""
    shapes, top = [], 8
    for title, bars in groups.items():
        shapes.append(f'<text x="12" y="{top + 16}" font-weight="600">{escape(title)}</text>')
        for number, bar in enumerate(bars):
            top += ROW
            length = max(2, round(BARS * bar.value / max(bar.value for bar in bars)))
            colour = "#a9b1ba" if number else "#1f6feb"
            shapes.append(f'<text x="{LABELS}" y="{top + 14}" text-anchor="end">{escape(bar.name)}</text>')
            shapes.append(f'<rect x="{LABELS + 8}" y="{top + 1}" width="{length}" height="17" rx="2" fill="{colour}"/>')
            shapes.append(f'<text x="{LABELS + 14 + length}" y="{top + 14}">{escape(bar.shown)}</text>')
        top += ROW + 12
    start = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top}" width="{WIDTH}" fill="#1f2328"'
    background = f'<rect width="{WIDTH}" height="{top}" rx="6" fill="#fff"/>'
    file.write_text("\n".join([f'{start} font-family="sans-serif" font-size="13">', background, *shapes, "</svg>\n"]))

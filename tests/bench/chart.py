"""Draws the host's results as an SVG of bar charts, side by side."""

from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from xml.sax.saxutils import escape

from .report import Table

PANEL_WIDTH, LABEL_WIDTH, BAR_AREA = 486, 136, 290
TOP, ROW_HEIGHT, BAR_HEIGHT = 76, 26, 10
COLOURS = {"qbecc": "#1f6feb", "QBE": "#9aa4af"}
INK = "#24292f"

Series = dict[str, float]


@dataclass(frozen=True)
class Panel:
    title: str
    series: dict[str, Series]  # by compiler, then by program; the reference is 1


def speed_panel(table: Table) -> list[Panel]:
    if "speed / gcc" not in table.columns:
        return []
    ours = table.column("speed / gcc")
    over_qbe = table.column("speed / QBE") if "speed / QBE" in table.columns else {}
    qbe = {name: ours[name] / over_qbe[name] for name in ours if name in over_qbe}
    return [Panel("Speed of generated code (gcc -O2 = 1)", {"qbecc": ours, "QBE": qbe})] if ours else []


def compile_panel(table: Table) -> list[Panel]:
    ours = table.column("-S")
    return [Panel("Speed of compiling (QBE = 1)", {"qbecc": ours, "QBE": dict.fromkeys(ours, 1.0)})] if ours else []


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>'


def draw_panel(panel: Panel, left: int) -> list[str]:
    mean = "geometric mean"
    series = {name: {mean: geometric_mean(bars.values()), **bars} for name, bars in panel.series.items() if bars}
    unit = BAR_AREA / max(1, *(value for bars in series.values() for value in bars.values()))
    axis, rows = left + LABEL_WIDTH, list(series["qbecc"])
    parts = [text(left + 16, 28, panel.title, 'font-size="15" font-weight="bold"')]
    parts.append(f'<path d="M{axis + unit:.1f} {TOP - 8}v{len(rows) * ROW_HEIGHT + 8}" stroke="#d0d7de"/>')
    for index, (compiler, bars) in enumerate(series.items()):
        colour = COLOURS[compiler]
        parts += [bar(axis + 80 * index, 44, BAR_HEIGHT, colour), text(axis + 80 * index + 15, 53, compiler)]
        for name, value in bars.items():
            y = TOP + rows.index(name) * ROW_HEIGHT + index * BAR_HEIGHT
            parts.append(bar(axis, y, value * unit, colour))
            parts.append(text(axis + value * unit + 4, y + 9, f"{value:.2f}", 'font-size="10"'))
    for row, name in enumerate(rows):
        style = 'text-anchor="end"' + (' font-weight="bold"' if name == mean else "")
        parts.append(text(axis - 8, TOP + row * ROW_HEIGHT + 14, name, style))
    return parts


def draw(panels: list[Panel], path: Path) -> None:
    width = PANEL_WIDTH * len(panels)
    height = TOP + ROW_HEIGHT * (max(len(panel.series["qbecc"]) for panel in panels) + 1) + 10
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        f' font-family="sans-serif" font-size="12" fill="{INK}">',
        f"<title>{escape('; '.join(panel.title for panel in panels))}. Longer bars are faster.</title>",
        f'<rect width="{width}" height="{height}" fill="white"/>',
        *(part for index, panel in enumerate(panels) for part in draw_panel(panel, index * PANEL_WIDTH)),
        "</svg>",
    ]
    path.write_text("\n".join(lines) + "\n")

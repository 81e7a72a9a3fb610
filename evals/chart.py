"""Draws the tasks-right column of `make eval`'s table as bars.

usage: python -m evals.chart TABLE.md > chart.svg
"""

import re
import sys
from html import escape
from pathlib import Path

ROW = re.compile(r"^\| (.+?) \| (.+?) \| (\w+) \| (.+?) \| (\d+) of (\d+) ", re.MULTILINE)
LINE, LABELS, BAR = 22, 400, 300
WITH_PLUGIN, OTHER = "#1f7a5c", "#9aa3ab"


def chart(table: str) -> str:
    shapes, y, group = [], 0, None
    for model, server, suite, arm, right, count in ROW.findall(table):
        title = f"{model} on {server}: {suite}"
        y += LINE + (LINE // 2 if group not in (None, title) else 0)
        if group != title:
            group = title
            shapes.append(f'<text x="10" y="{y}" font-weight="bold">{escape(title)}</text>')
        width, colour = BAR * int(right) // int(count), WITH_PLUGIN if arm in ("plugin", "middleware") else OTHER
        shapes += [
            f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(arm)}</text>',
            f'<rect x="{LABELS}" y="{y - 13}" width="{BAR}" height="16" fill="#eef0f2"/>',
            f'<rect x="{LABELS}" y="{y - 13}" width="{width}" height="16" fill="{colour}"/>',
            f'<text x="{LABELS + BAR + 8}" y="{y}">{right} of {count} right</text>',
        ]
    size = f'width="{LABELS + BAR + 110}" height="{y + LINE // 2}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


if __name__ == "__main__":
    print(chart(Path(sys.argv[1]).read_text(encoding="utf-8")), end="")

#!/usr/bin/env python3
"""Draws the README's chart from sheaf-bench's JSON.

Usage: maint/chart.py GPU.json GEMM.json LAYOUTS.json PRODUCTS.json >doc/speed.svg
"""

import json
import math
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path


@dataclass(frozen=True)
class Bar:
    label: str
    workload: str
    operation: str
    peer: str


GROUPS = {
    "Beside a kernel written by hand": [
        Bar("Pack rows of 256 bytes", "rows-256", "pack", "hand"),
        Bar("Pack a transpose", "transpose", "pack", "hand"),
        Bar("Pack the 26 boxes of a halo", "halo-26", "pack", "hand"),
        Bar("Unpack a 5-D box", "box-5d", "unpack", "hand"),
        Bar("Unpack structs", "records", "unpack", "hand"),
    ],
    "Beside cuBLAS": [
        Bar("SGEMM, 8192³", "s-8192x8192x8192", "NN", "cuBLAS"),
        Bar("DGEMM, 8192³", "d-8192x8192x8192", "NN", "cuBLAS"),
        Bar("CGEMM, 8192³", "c-8192x8192x8192", "NN", "cuBLAS"),
        Bar("ZGEMM, 8192³", "z-8192x8192x8192", "NN", "cuBLAS"),
        Bar("DGEMM, 4097 × 4095 × 4099", "d-4097x4095x4099", "NN", "cuBLAS"),
    ],
}
# A heading, and the workload and the peer of a sweep.
SWEEPS = [
    ("Random layouts, beside a copy", "layouts", "copy"),
    ("Random products, beside cuBLAS", "products", "cuBLAS"),
]
WIDTH, LEFT, ROW, PIXELS_FOR_PEER = 640, 220, 22, 200
PLOT_WIDTH, PLOT_HEIGHT = 250, 140
BOLD, CENTRED = ' font-weight="bold"', ' text-anchor="middle"'
COLOUR, DASHED = "#3a7ca5", 'stroke="#222" stroke-dasharray="3"'


def read_speeds(paths: list[str]) -> tuple[str, dict[tuple[str, str, str], float]]:
    """Returns the GPU's name, and sheaf's speed over each peer's."""
    gpu = ""
    speeds = {}
    for path in paths:
        report = json.loads(Path(path).read_text(encoding="utf-8"))
        gpu = report.get("GPU", gpu)
        for result in report["results"]:
            for peer, figure in result["peers"].items():
                ratio = result["sheaf"] / figure
                speed = ratio if result["unit"] in ("TF/s", "ratio") else 1 / ratio
                speeds[result["workload"], result["operation"], peer] = speed
    return gpu, speeds


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def plot(left: int, top: int, percentiles: dict[int, float]) -> list[str]:
    """Draws a distribution of speeds on a logarithmic scale."""
    low = min(math.floor(math.log2(percentiles[0])), 0)
    high = max(math.ceil(math.log2(percentiles[100])), 1)

    def x(percent: int) -> float:
        return left + percent / 100 * PLOT_WIDTH

    def y(speed: float) -> float:
        return top + (high - math.log2(speed)) / (high - low) * PLOT_HEIGHT

    parts = []
    for speed in (2.0**power for power in range(low, high + 1)):
        line = DASHED if speed == 1 else 'stroke="#ddd"'
        parts += [
            f'<path d="M{left} {y(speed):.0f}h{PLOT_WIDTH}" {line}/>',
            text(left - 6, y(speed) + 4, f"{speed:g}", ' text-anchor="end"'),
        ]
    points = " ".join(f"{x(share):.0f},{y(speed):.0f}" for share, speed in percentiles.items())
    parts.append(f'<polyline points="{points}" fill="none" stroke="{COLOUR}" stroke-width="3"/>')
    labels = {0: "slowest", 50: f"median: {percentiles[50]:.2f}", 100: "fastest"}
    return parts + [
        text(x(share), top + PLOT_HEIGHT + ROW, label, CENTRED) for share, label in labels.items()
    ]


def draw(gpu: str, speeds: dict[tuple[str, str, str], float]) -> str:
    parts = [text(10, ROW, f"sheaf's speed over its peer's, on one {gpu}", BOLD)]
    y = ROW
    for heading, bars in GROUPS.items():
        y += ROW + 8
        parts.append(text(10, y, heading, BOLD))
        for bar in bars:
            y += ROW
            speed = speeds[bar.workload, bar.operation, bar.peer]
            length = speed * PIXELS_FOR_PEER
            parts += [
                text(20, y, bar.label),
                f'<rect x="{LEFT}" y="{y - 12}" width="{length:.0f}" height="15" fill="{COLOUR}"/>',
                text(LEFT + max(length, PIXELS_FOR_PEER) + 6, y, f"{speed:.2f}"),
            ]
    peer = LEFT + PIXELS_FOR_PEER
    parts += [
        f'<path d="M{peer} {2 * ROW}V{y + 8}" {DASHED}/>',
        text(peer, y + ROW, "the peer", CENTRED),
    ]
    y += 2 * ROW + 8
    for index, (heading, workload, beside) in enumerate(SWEEPS):
        left = index * WIDTH // len(SWEEPS)
        percentiles = {share: speeds[workload, f"{share}%", beside] for share in range(0, 101, 5)}
        parts += [
            text(left + 10, y, heading, BOLD),
            *plot(left + 45, y + ROW, percentiles),
        ]
    y += ROW + PLOT_HEIGHT
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + ROW + 10}"'
            ' font-family="sans-serif" font-size="13" fill="#222">',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>",
        ]
    )


def main(paths: list[str]) -> None:
    if not paths or paths[0] in ("-h", "--help"):
        sys.exit(__doc__)
    try:
        print(draw(*read_speeds(paths)))
    except (OSError, ValueError) as error:
        sys.exit(f"chart.py: {error}")
    except KeyError as missing:
        sys.exit(f"chart.py: the reports lack {missing}")


if __name__ == "__main__":
    main(sys.argv[1:])

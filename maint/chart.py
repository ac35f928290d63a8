#!/usr/bin/env python3
"""Draws the README's chart from sheaf-bench's JSON.

Usage: maint/chart.py GPU-SUITE.json GEMM-SUITE.json >doc/speed.svg
"""

import json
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
WIDTH, LEFT, ROW, PIXELS_FOR_PEER = 640, 220, 22, 200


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
                speed = ratio if result["unit"] == "TF/s" else 1 / ratio
                speeds[result["workload"], result["operation"], peer] = speed
    return gpu, speeds


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def draw(gpu: str, speeds: dict[tuple[str, str, str], float]) -> str:
    bold = ' font-weight="bold"'
    parts = [text(10, ROW, f"sheaf's speed over its peer's, on one {gpu}", bold)]
    y = ROW
    for heading, bars in GROUPS.items():
        y += ROW + 8
        parts.append(text(10, y, heading, bold))
        for bar in bars:
            y += ROW
            speed = speeds[bar.workload, bar.operation, bar.peer]
            length = speed * PIXELS_FOR_PEER
            parts += [
                text(20, y, bar.label),
                f'<rect x="{LEFT}" y="{y - 12}" width="{length:.0f}" height="15" fill="#3a7ca5"/>',
                text(LEFT + max(length, PIXELS_FOR_PEER) + 6, y, f"{speed:.2f}"),
            ]
    peer = LEFT + PIXELS_FOR_PEER
    parts += [
        f'<path d="M{peer} {2 * ROW}V{y + 8}" stroke="#222" stroke-dasharray="3"/>',
        text(peer, y + ROW, "the peer", ' text-anchor="middle"'),
    ]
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

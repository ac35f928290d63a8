"""Spreads heat from two hot spots over a periodic plate, and plots the result.

mpiexec -n 4 python heat.py --library cupy
"""

import argparse
import importlib
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from mpi4py import MPI
from numpy.typing import NDArray

import sheaf

RATE = 0.2  # stable below 0.25


def at_first(rows: range, columns: range, size: int) -> NDArray[np.float64]:
    y, x = np.ix_(np.array(rows) / size, np.array(columns) / size)
    disc = (x - 0.3) ** 2 + (y - 0.4) ** 2 < 0.02
    bar = (abs(x - 0.85) < 0.04) & (abs(y - 0.7) < 0.28)
    return np.where(disc | bar, 1.0, 0.0)


def spread(u: Any) -> None:
    """One step on the interior of an array that has one layer of ghosts."""
    inner = u[1:-1, 1:-1]
    inner += RATE * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * inner)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", choices=["numpy", "cupy", "torch"], default="numpy")
    parser.add_argument("--size", type=int, default=256, help="cells along each side")
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--plot", default="heat.png", help="the picture to write")
    options = parser.parse_args()
    size = options.size

    world = MPI.COMM_WORLD
    grid = world.Create_cart(MPI.Compute_dims(world.size, 2), periods=[True, True])
    rows, columns = (
        range(size * own // parts, size * (own + 1) // parts)
        for own, parts in zip(grid.coords, grid.dims, strict=True)
    )
    library = importlib.import_module(options.library)
    on_gpu = options.library != "numpy" and sheaf.bind_device(grid) is not None
    where = {"device": "cuda"} if options.library == "torch" and on_gpu else {}
    u = library.asarray(np.pad(at_first(rows, columns, size), 1), **where)

    with sheaf.Halo(grid, u) as halo:
        for _ in range(options.steps):
            halo.exchange()
            spread(u)

    # Rank 0 takes the whole plate to its host.
    plate = np.empty((size, size) if grid.rank == 0 else (0, 0))
    start = rows.start, columns.start
    with sheaf.Redistribution(grid, plate, (0, 0), u[1:-1, 1:-1], start) as gather:
        gather.exchange()
    if grid.rank != 0:
        return

    alone = at_first(range(size), range(size), size)
    for _ in range(options.steps):
        spread(padded := np.pad(alone, 1, "wrap"))
        alone = padded[1:-1, 1:-1]
    if not np.allclose(plate, alone, rtol=0, atol=1e-12):
        raise SystemExit("The result differs from that of one process.")

    figure = Figure(layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(plate, cmap="inferno", origin="lower"), label="temperature")
    axes.set(title=f"After {options.steps} steps on {grid.size} ranks", xlabel="x", ylabel="y")
    figure.savefig(options.plot)
    print(f"The result equals that of one process. Wrote {options.plot}")


if __name__ == "__main__":
    main()

"""An unchanged mpi4py program on CuPy's arrays, or on those of the module that an argument names.

It ends with status 0 if every result is right. Over an MPI that knows nothing of CUDA, and without
the interposer, it crashes.
"""

import importlib
import math
import sys
from typing import Any

# By name, so that checking the types needs none of them.
np: Any = importlib.import_module("numpy")
xp: Any = importlib.import_module(sys.argv[1] if len(sys.argv) > 1 else "cupy")
xp.zeros(1)  # Open MPI 5 wants a CUDA context before MPI_Init
MPI: Any = importlib.import_module("mpi4py.MPI")

WORLD = MPI.COMM_WORLD
RANK: int = WORLD.Get_rank()
SIZE: int = WORLD.Get_size()
LEFT, RIGHT = (RANK - 1) % SIZE, (RANK + 1) % SIZE
BLOCK = 96  # rows and columns of a rank's share of the transposed matrix


def numbered(rank: int, *shape: int) -> Any:
    """A host array whose elements differ from one another, and from those of any other rank."""
    count = math.prod(shape)
    return (np.arange(count, dtype="f8") + rank * count).reshape(shape)


def window(shape: list[int], part: list[int], start: list[int]) -> Any:
    return MPI.DOUBLE.Create_subarray(shape, part, start).Commit()


def upload(values: Any) -> Any:
    """MPI knows no streams, so the copy must be over."""
    array = xp.array(values, order="C")
    if xp is not np:
        xp.cuda.get_current_stream().synchronize()
    return array


def holds(array: Any, expected: Any) -> bool:
    return bool(np.array_equal(array if xp is np else array.get(), expected))


def contiguous_send() -> bool:
    out, received = upload(numbered(RANK, 100_000)), upload(np.zeros(100_000))
    request = WORLD.Isend(out, RIGHT)
    WORLD.Recv(received, LEFT)
    request.Wait()
    return holds(received, numbered(LEFT, 100_000))


def subarray_send() -> bool:
    shape, part = [20, 30, 40], [18, 3, 38]
    field, expected = upload(numbered(RANK, *shape)), numbered(RANK, *shape)
    expected[1:19, :3, 1:39] = numbered(LEFT, *shape)[1:19, 24:27, 1:39]
    face, ghosts = window(shape, part, [1, 24, 1]), window(shape, part, [1, 0, 1])
    requests = [WORLD.Irecv([field, 1, ghosts], LEFT), WORLD.Isend([field, 1, face], RIGHT)]
    MPI.Request.Waitall(requests)
    face.Free()
    ghosts.Free()
    return holds(field, expected)


def allreduce() -> bool:
    mine, total = upload(numbered(RANK, 5000)), upload(np.zeros(5000))
    WORLD.Allreduce(mine, total)
    WORLD.Allreduce(MPI.IN_PLACE, mine, MPI.MAX)
    summed = sum(numbered(rank, 5000) for rank in range(SIZE))
    return holds(total, summed) and holds(mine, numbered(SIZE - 1, 5000))


def alltoallw() -> bool:
    """Turns a matrix that is split by rows into one that is split by columns."""
    order = BLOCK * SIZE
    whole = numbered(0, order, order)
    mine = slice(RANK * BLOCK, (RANK + 1) * BLOCK)
    rows, columns = upload(whole[mine]), upload(np.zeros((order, BLOCK)))
    sent = [window([BLOCK, order], [BLOCK, BLOCK], [0, peer * BLOCK]) for peer in range(SIZE)]
    taken = [window([order, BLOCK], [BLOCK, BLOCK], [peer * BLOCK, 0]) for peer in range(SIZE)]
    one_each = ([1] * SIZE, [0] * SIZE)
    WORLD.Alltoallw([rows, one_each, sent], [columns, one_each, taken])
    for datatype in sent + taken:
        datatype.Free()
    return holds(columns, whole[:, mine])


def main() -> int:
    wrong = 0
    for case in (contiguous_send, subarray_send, allreduce, alltoallw):
        right = WORLD.allreduce(case(), MPI.LAND)
        wrong += not right
        if RANK == 0:
            print(case.__name__, "right" if right else "WRONG", flush=True)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

// The functions of sheaf/mpi/grid.h.
#include "api/mpi/handle.hpp"
#include "api/products.hpp"
#include "mpi/grid/redistribution.hpp"
#include "mpi/grid/summa.hpp"

using namespace sheaf;
using namespace sheaf::api;
using namespace sheaf::mpi;

struct sheaf_grid_s : Grid {
    using Grid::Grid;
};

namespace {

constexpr MatrixNames names_of_a{"a", "desca", {"ia", "ja"}},
    names_of_b{"b", "descb", {"ib", "jb"}}, names_of_c{"c", "descc", {"ic", "jc"}};

// The four products take the numbers of their precisions.
enum Function : int8_t { workspace_query = -2, redistribution = -1 };

Grid &running(sheaf_grid grid, const char *name) {
    Grid &given = required(grid, name);
    require_running();
    return given;
}

sheaf_status grid_create(Handle comm, int rows, int columns, char order, sheaf_grid *out) {
    return guarded("sheaf_grid_create", [&] {
        auto *const made =
            new sheaf_grid_s(comm.comm(), rows, columns, order, [&] { required(out, "out"); });
        *out = made;
    });
}

// The arguments that the products and their query share.
struct Gemm {
    char transa, transb;
    int64_t m, n, k;
    std::array<Submatrix, 3> matrices;

    ProductShape read(const Grid &grid, Precision precision, Call &call) const {
        const std::array transposes{Transpose(transa, "transa"), Transpose(transb, "transb")};
        ProductShape shape{precision, {}, {}, {}};
        for (size_t index = 0; const char *name : {"transa", "transb"}) {
            shape.transposed[index] = transposes[index].transposed;
            shape.conjugated[index] = transposes[index].conjugated && is_complex(precision);
            call.arguments.add_code(name,
                                    shape.conjugated[index] ? 2 : int{shape.transposed[index]});
            ++index;
        }
        for (const auto &[name, size] : {std::pair("m", m), std::pair("n", n), std::pair("k", k)})
            call.arguments.add(name, not_negative(size, name));
        const std::array<Pair, 3> sizes{shape.transposed[0] ? Pair{k, m} : Pair{m, k},
                                        shape.transposed[1] ? Pair{n, k} : Pair{k, n}, Pair{m, n}};
        for (size_t index = 0; index < matrices.size(); ++index) {
            shape.matrices[index] =
                distribution_of(grid.shape(), matrices[index], sizes[index], call.arguments);
            call.leading.push_back(shape.matrices[index].leading);
        }
        if (m > 0 && n > 0 && k > 0)
            call.make_schedule = [shape, rank = grid.group().rank()](Mode mode) {
                return std::make_unique<Summa>(shape, rank, mode);
            };
        return shape;
    }
};

Gemm gemm_of(char transa, char transb, int64_t m, int64_t n, int64_t k, const void *a, int64_t ia,
             int64_t ja, const int *desca, const void *b, int64_t ib, int64_t jb, const int *descb,
             const void *c, int64_t ic, int64_t jc, const int *descc) {
    return {transa,
            transb,
            m,
            n,
            k,
            {{{a, {ia, ja}, desca, &names_of_a},
              {b, {ib, jb}, descb, &names_of_b},
              {c, {ic, jc}, descc, &names_of_c}}}};
}

sheaf_status multiply_on(const char *function, sheaf_grid grid, Precision precision,
                         const Gemm &gemm, const void *alpha, const void *beta, Queue *queue) {
    return guarded(function, [&] {
        const DefaultFloatModes defaults;
        ProductShape shape{};
        ProductData data{};
        const auto read = [&](Call &call) {
            call.arguments.add_code("the function", static_cast<int>(precision));
            shape = gemm.read(*grid, precision, call);
            call.arguments.add_scalar("alpha", data.alpha = scalar(alpha, precision, "alpha"));
            call.arguments.add_scalar("beta", data.beta = scalar(beta, precision, "beta"));
            data.math = math_of(SHEAF_MATH_DEFAULT, precision);
            if (data.alpha == 0.0)
                call.make_schedule = nullptr;
            for (size_t index = 0; index < gemm.matrices.size(); ++index)
                if (call.make_schedule || (index == 2 && data.beta != 1.0))
                    data.local[index] = call.executor.place(
                        gemm.matrices[index], shape.matrices[index], element_of(precision));
            call.mode = call.executor.mode();
        };
        running(grid, "grid").perform(queue, read, [&](const Schedule *summa, Run &run) {
            if (summa != nullptr)
                static_cast<const Summa *>(summa)->run(data, run);
            else if (data.beta != 1.0)
                scale(shape, data, run);
        });
    });
}

Kind builtin_kind(sheaf_type type) {
    const auto number = reinterpret_cast<uintptr_t>(type);
    if (number == 0 || number >= kind_limit)
        fail(SHEAF_ERR_ARGUMENT, "type must be a built-in type");
    return static_cast<Kind>(number);
}

void admit_target(const Grid &source, const Grid &target, Arguments &arguments) {
    int relation = MPI_UNEQUAL;
    mpi::check(PMPI_Comm_compare(source.group().comm(), target.group().comm(), &relation),
               "MPI_Comm_compare");
    if (relation != MPI_IDENT && relation != MPI_CONGRUENT)
        fail(SHEAF_ERR_ARGUMENT, "grid_b has other ranks than grid_a, or in another order");
    for (const CyclicAxis &axis : target.shape())
        arguments.add_code("grid_b", int64_t{axis.processes} << 32 | axis.rank_step);
}

} // namespace

sheaf_status sheaf_grid_create_abi(int abi, const void *comm, int rows, int columns, char order,
                                   sheaf_grid *out) {
    return grid_create({abi, comm}, rows, columns, order, out);
}

sheaf_status sheaf_grid_create_f(sheaf_fint comm, int rows, int columns, char order,
                                 sheaf_grid *out) {
    return grid_create(comm, rows, columns, order, out);
}

sheaf_status sheaf_grid_free(sheaf_grid *grid) {
    return guarded(__func__, [&] { close_and_destroy(grid, "grid"); });
}

sheaf_status sheaf_grid_query(sheaf_grid grid, sheaf_grid_info *info) {
    return guarded(__func__, [&] {
        const Grid &given = required(grid, "grid");
        write_sized(info, "info", [&](auto &result) { given.describe(result); });
    });
}

sheaf_status sheaf_grid_local_size(sheaf_grid grid, const int *desc, int64_t *rows,
                                   int64_t *columns) {
    return guarded(__func__, [&] {
        const auto [down, across] = axes_of(required(grid, "grid").shape(), desc, "desc");
        std::tie(required(rows, "rows"), required(columns, "columns")) =
            std::pair(down.count(down.own), across.count(across.own));
    });
}

sheaf_status sheaf_psgemm(sheaf_grid grid, char transa, char transb, int64_t m, int64_t n,
                          int64_t k, float alpha, const float *a, int64_t ia, int64_t ja,
                          const int *desca, const float *b, int64_t ib, int64_t jb,
                          const int *descb, float beta, float *c, int64_t ic, int64_t jc,
                          const int *descc, sheaf_queue queue) {
    return multiply_on(
        __func__, grid, Precision::s,
        gemm_of(transa, transb, m, n, k, a, ia, ja, desca, b, ib, jb, descb, c, ic, jc, descc),
        &alpha, &beta, queue);
}

sheaf_status sheaf_pdgemm(sheaf_grid grid, char transa, char transb, int64_t m, int64_t n,
                          int64_t k, double alpha, const double *a, int64_t ia, int64_t ja,
                          const int *desca, const double *b, int64_t ib, int64_t jb,
                          const int *descb, double beta, double *c, int64_t ic, int64_t jc,
                          const int *descc, sheaf_queue queue) {
    return multiply_on(
        __func__, grid, Precision::d,
        gemm_of(transa, transb, m, n, k, a, ia, ja, desca, b, ib, jb, descb, c, ic, jc, descc),
        &alpha, &beta, queue);
}

sheaf_status sheaf_pcgemm(sheaf_grid grid, char transa, char transb, int64_t m, int64_t n,
                          int64_t k, const void *alpha, const void *a, int64_t ia, int64_t ja,
                          const int *desca, const void *b, int64_t ib, int64_t jb, const int *descb,
                          const void *beta, void *c, int64_t ic, int64_t jc, const int *descc,
                          sheaf_queue queue) {
    return multiply_on(
        __func__, grid, Precision::c,
        gemm_of(transa, transb, m, n, k, a, ia, ja, desca, b, ib, jb, descb, c, ic, jc, descc),
        alpha, beta, queue);
}

sheaf_status sheaf_pzgemm(sheaf_grid grid, char transa, char transb, int64_t m, int64_t n,
                          int64_t k, const void *alpha, const void *a, int64_t ia, int64_t ja,
                          const int *desca, const void *b, int64_t ib, int64_t jb, const int *descb,
                          const void *beta, void *c, int64_t ic, int64_t jc, const int *descc,
                          sheaf_queue queue) {
    return multiply_on(
        __func__, grid, Precision::z,
        gemm_of(transa, transb, m, n, k, a, ia, ja, desca, b, ib, jb, descb, c, ic, jc, descc),
        alpha, beta, queue);
}

sheaf_status sheaf_pgemm_workspace(sheaf_grid grid, sheaf_type type, char transa, char transb,
                                   int64_t m, int64_t n, int64_t k, int64_t ia, int64_t ja,
                                   const int *desca, int64_t ib, int64_t jb, const int *descb,
                                   int64_t ic, int64_t jc, const int *descc, sheaf_memory kind,
                                   sheaf_queue queue, int64_t *bytes) {
    return guarded(__func__, [&] {
        const DefaultFloatModes defaults; // for the same choices as the product
        const int64_t needed = running(grid, "grid").workspace_for(queue, [&](Call &call) {
            const Precision precision = precision_of(type);
            call.arguments.add_code("the function", workspace_query);
            call.arguments.add_code("type", static_cast<int>(precision));
            gemm_of(transa, transb, m, n, k, nullptr, ia, ja, desca, nullptr, ib, jb, descb,
                    nullptr, ic, jc, descc)
                .read(*grid, precision, call);
            call.mode = call.executor.mode_for({enumerator(kind, SHEAF_MEMORY_MANAGED, "kind")});
            required(bytes, "bytes");
        });
        *bytes = needed;
    });
}

sheaf_status sheaf_redistribute(sheaf_type type, char trans, int64_t m, int64_t n,
                                sheaf_grid grid_a, const void *a, int64_t ia, int64_t ja,
                                const int *desca, sheaf_grid grid_b, void *b, int64_t ib,
                                int64_t jb, const int *descb, sheaf_queue queue) {
    return guarded(__func__, [&] {
        std::byte *from = nullptr, *to = nullptr;
        const auto read = [&](Call &call) {
            Arguments &arguments = call.arguments;
            const Kind kind = builtin_kind(type);
            const bool conjugate_only = trans == 'R' || trans == 'r';
            const Transpose how(conjugate_only ? 'C' : trans, "trans", "N, T, C or R");
            const bool transposed = how.transposed && !conjugate_only;
            const bool conjugated =
                how.conjugated && kind >= Kind::complex_float && kind <= Kind::complex_float128;
            arguments.add_code("the function", redistribution);
            arguments.add_code("type", static_cast<int>(kind));
            arguments.add_code("trans", int{transposed} + 2 * int{conjugated});
            arguments.add("m", not_negative(m, "m"));
            arguments.add("n", not_negative(n, "n"));
            admit_target(*grid_a, required(grid_b, "grid_b"), arguments);
            const Submatrix source{a, {ia, ja}, desca, &names_of_a},
                target{b, {ib, jb}, descb, &names_of_b};
            const RedistributionShape shape{
                kind,
                distribution_of(grid_a->shape(), source, transposed ? Pair{n, m} : Pair{m, n},
                                arguments),
                distribution_of(grid_b->shape(), target, {m, n}, arguments), transposed,
                conjugated};
            from = call.executor.place(source, shape.from, builtin(kind));
            to = call.executor.place(target, shape.to, builtin(kind));
            call.leading = {shape.from.leading, shape.to.leading};
            if (m > 0 && n > 0)
                call.make_schedule = [shape, rank = grid_a->group().rank()](Mode) {
                    return std::make_unique<Redistribution>(shape, rank);
                };
        };
        running(grid_a, "grid_a").perform(queue, read, [&](const Schedule *schedule, Run &run) {
            if (schedule != nullptr)
                static_cast<const Redistribution *>(schedule)->run(from, to, run);
        });
    });
}

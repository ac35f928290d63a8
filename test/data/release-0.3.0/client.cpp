// A program of release 0.3.0, built against that release's headers, which lie beside it. Neither
// may change. It reports in TAP.
#include <sheaf.hpp>

#ifdef CLIENT_HAS_MPI
#include <mpi.h>
#if defined(MPI_ABI_VERSION) && MPI_ABI_VERSION > 0
#undef CLIENT_HAS_MPI // that release's MPI header did not compile with the standard ABI
#else
#include <sheaf_mpi.hpp>
#endif
#endif

#include <array>
#include <cstdio>
#include <string_view>

namespace {

int tests = 0;

void expect(bool right, const char *what) {
    std::printf("%s %d a program of 0.3.0 %s\n", right ? "ok" : "not ok", ++tests, what);
}

// A struct, and what must survive a call that fills it.
template <class Struct>
struct Guarded {
    Struct given{};
    int64_t guard = -1;

    Guarded() { given.struct_size = sizeof given; }
};

void move_data() {
    const std::array<double, 6> field{1, 2, 3, 4, 5, 6};
    std::array<double, 3> sums{};
    const sheaf::Queue queue = sheaf::Queue::host();
    const sheaf::Type odd = sheaf::Type::vector(3, 1, 2, SHEAF_DOUBLE);
    sheaf::check(sheaf_pack(field.data(), 1, odd, 0, sizeof sums, sums.data(), queue));
    expect(sums == std::array<double, 3>{1, 3, 5}, "packs");

    const std::array<int32_t, 3> picks{5, 5, 0};
    const sheaf_indices list = sheaf::make_indices(picks.data(), 6);
    sheaf_move gather =
        sheaf::make_move(field.data(), 3, SHEAF_DOUBLE, sums.data(), 3, SHEAF_DOUBLE, SHEAF_SUM);
    gather.src_indices = &list;
    sheaf::Plan::create({gather, gather}).run();
    expect(sums == std::array<double, 3>{13, 15, 7}, "runs a plan with an index list");
}

void multiply() {
    const float one = 1, a = 3;
    float c = 1;
    sheaf_gemm gemm{};
    gemm.struct_size = sizeof gemm;
    gemm.type = SHEAF_FLOAT;
    gemm.m = gemm.n = gemm.k = gemm.batch_count = 1;
    gemm.alpha = gemm.beta = &one;
    gemm.a = gemm.b = &a;
    gemm.c = &c;
    gemm.math = SHEAF_MATH_SPLIT;
    expect(sheaf_gemm_run(&gemm, nullptr) == SHEAF_SUCCESS && c == 10, "multiplies");
}

void ask() {
    Guarded<sheaf_setting_info> setting;
    sheaf::check(sheaf_setting_query(0, &setting.given));
    expect(std::string_view(setting.given.name) == "SHEAF_LOG" && setting.guard == -1,
           "reads a setting");

    int gpus = 0;
    Guarded<sheaf_device_info> gpu;
    sheaf::check(sheaf_device_count(&gpus, nullptr));
    if (gpus == 0)
        return expect(true, "describes a GPU [gpu] # SKIP no usable GPU");
    sheaf::check(sheaf_device_query(0, &gpu.given));
    expect(gpu.given.architecture > 0 && gpu.guard == -1, "describes a GPU [gpu]");
}

#ifdef CLIENT_HAS_MPI
void exchange() {
    MPI_Comm ring = MPI_COMM_NULL;
    const int one = 1;
    MPI_Cart_create(MPI_COMM_SELF, 1, &one, &one, 0, &ring);
    std::array<double, 4> field{0, 1, 2, 0};
    const int64_t size = 4, ghosts = 1;
    sheaf::Exchange::halo(ring, {sheaf::make_field(field.data(), SHEAF_DOUBLE, &size, &ghosts)},
                          SHEAF_ORDER_C)
        .run();
    expect(field == std::array<double, 4>{2, 1, 2, 1}, "fills a halo");

    sheaf::Exchange::create(ring, {sheaf::make_message(0, 0, field.data(), 2, SHEAF_DOUBLE)},
                            {sheaf::make_message(0, 0, &field[2], 2, SHEAF_DOUBLE, SHEAF_SUM)})
        .run();
    expect(field == std::array<double, 4>{2, 1, 4, 2}, "exchanges messages");

    Guarded<sheaf_grid_info> grid;
    sheaf::check(sheaf_grid_query(sheaf::Grid::create(ring, 1, 1), &grid.given));
    expect(grid.given.rows == 1 && grid.guard == -1, "describes a grid");
    MPI_Comm_free(&ring);
}
#endif

} // namespace

int main() try {
    expect(SHEAF_VERSION_MINOR == 3, "has that release's headers");
    move_data();
    multiply();
    ask();
#ifdef CLIENT_HAS_MPI
    MPI_Init(nullptr, nullptr);
    exchange();
    MPI_Finalize();
#endif
    std::printf("1..%d\n", tests);
} catch (const std::exception &error) {
    std::printf("Bail out! %s\n", error.what());
    return 1;
}

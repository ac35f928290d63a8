#include "backend/opencl/move/programs.hpp"

#include "backend/opencl/sources.hpp"
#include "backend/simt/table.hpp"
#include "backend/simt/tile.hpp"
#include "backend/simt/tile_table.hpp"

namespace sheaf::opencl {
namespace {

using simt::Variant;
using enum simt::Kernel;

template <class... Kernels>
constexpr uint32_t kernel_set(Kernels... kernels) {
    return ((1U << static_cast<int>(kernels)) | ...);
}

// A plan of several kinds of tile takes the first of these that holds them. That keeps the
// programs few, and each takes up to seconds to build.
constexpr uint32_t mapped_kernels = kernel_set(strided, listed, extended_listed);
constexpr uint32_t replacing_kernels =
    mapped_kernels | kernel_set(general, gather, scatter, realign, transpose);
constexpr uint32_t all_kernels =
    replacing_kernels | kernel_set(accumulate_listed, accumulate_general, accumulate_elements,
                                   extended_accumulate, transform, accumulate_transform,
                                   extended_elements);

// Makes the OpenCL compiler refuse a source whose tables differ from those of backend/simt.
std::string layout_checks() {
    std::string text;
    int count = 0;
    const auto expect = [&](const char *expression, auto value) {
        text += concat("typedef char layout_check_", count++, "[(", expression,
                       ") == ", static_cast<int64_t>(value), " ? 1 : -1];\n");
    };
    expect("sizeof(IndexMap)", sizeof(simt::IndexMap));
    expect("sizeof(SmallMapJob)", sizeof(simt::WordJob<simt::SmallIndexMap>));
    expect("sizeof(MapJob)", sizeof(simt::WordJob<simt::IndexMap>));
    expect("sizeof(View)", sizeof(simt::View));
    expect("sizeof(NarrowJob)", sizeof(simt::NarrowJob));
    expect("sizeof(TransformJob)", sizeof(simt::TransformJob));
    expect("sizeof(ElementJob)", sizeof(simt::ElementJob));
    expect("sizeof(TransposeJob)", sizeof(simt::TransposeJob));
    expect("sizeof(Job)", sizeof(simt::Job));
    expect("sizeof(PlanJob)", sizeof(simt::PlanJob));
    expect("sizeof(PlanTile)", sizeof(simt::PlanTile));
    expect("sizeof(TableMove)", sizeof(simt::DeviceTable::Move));
    expect("sizeof(CellMember)", sizeof(simt::DeviceTable::Member));
    expect("sizeof(Cell)", sizeof(simt::DeviceTable::Cell));
    expect("sizeof(TableTile)", sizeof(simt::DeviceTable::Tile));
    expect("sizeof(Table)", sizeof(simt::DeviceTable));
    expect("sizeof(Ordering)", sizeof(simt::Ordering));
    expect("sizeof(DescriptorLevel)", sizeof(simt::DescriptorLevel));
    expect("sizeof(IndexReport)", sizeof(IndexReport));
    expect("block_threads", simt::block_threads);
    expect("narrow_rows", simt::narrow_words_per_thread);
    expect("chunks_of_tile", simt::RealignTile::chunks);
    expect("variant_widths", Variant::widths);
    expect("kernel_extended_elements", extended_elements);
    expect("shape_sequence", Shape::sequence);
    expect("kind_float64", Kind::float64);
    expect("kind_complex_double", Kind::complex_double);
    expect("kind_short_int", Kind::short_int);
    expect("sizeof kind_sizes", kind_limit);
    expect("kind_spacing", kind_spacing);
    expect("op_count", Operation::ops);
    return text;
}

std::string preamble(const Context &context, int32_t buffers, bool global_jobs, int walked = 4) {
    std::string text = concat("#define WALKED ", walked, "\n#define DOUBLES ",
                              context.limits.doubles, "\n#define GLOBAL_JOBS ", global_jobs,
                              "\n#define BUFFERS ", buffers, "\n#define EACH_BUFFER(X)");
    for (int32_t number = 1; number <= buffers; ++number)
        text += concat(" X(", number, ')');
    return concat(text, '\n', sources::jobs, sources::access, sources::addresses,
                  sources::arithmetic, sources::elements);
}

uint32_t scratch_bytes_for(uint32_t kernels, int width) {
    const auto widest = static_cast<uint32_t>(width != 0 ? width : 16);
    constexpr uint32_t transposed = simt::block_threads * 16;
    if ((kernels & kernel_set(transpose)) != 0 && kernels == kernel_set(transpose) && widest < 16)
        return transposed * widest + transposed / 32 * std::max(widest, 4U);
    return (kernels & kernel_set(transpose)) != 0 ? simt::most_scratch_bytes
           : (kernels & kernel_set(gather, scatter)) != 0
               ? simt::NarrowTile<1>::scratch_bytes * std::min(widest, 2U)
           : (kernels & kernel_set(realign)) != 0 ? simt::RealignTile::scratch_bytes
                                                  : 0;
}

// `job_bytes` is 0 for a plan.
Kernel &tile_kernel(Context &context, uint32_t kernels, int width, size_t job_bytes,
                    bool with_table, int32_t buffers) {
    const Context::Key key{uint64_t{kernels} << 32 | static_cast<uint32_t>(width), job_bytes,
                           static_cast<uint64_t>(2 * buffers + (with_table ? 1 : 0))};
    return context.kernels(key, [&] {
        const size_t copied = job_bytes != 0 ? job_bytes : sizeof(simt::Job) + sizeof(Selector);
        // A descent costs more than the registers for all of a work-item's words.
        const int walked = kernels == kernel_set(general) && width != 0 && width < 16 ? 8 : 4;
        return Source{
            concat("#define KERNELS ", kernels, "\n#define WIDTH ", width, "\n#define ALONE ",
                   job_bytes != 0, "\n#define JOB_WORDS ", copied / 16, "\n#define SCRATCH_BYTES ",
                   scratch_bytes_for(kernels, width), '\n',
                   preamble(context, buffers, with_table, walked), sources::words, sources::narrow,
                   sources::realign, sources::transpose, sources::tiles, layout_checks()),
            {"run_tiles"}};
    })[0];
}

// Only a move that fills the device gains from a kernel for its own width.
int specialised_width(int width, int64_t tiles) {
    return tiles > simt::few_plan_tiles ? width : 0;
}

} // namespace

// Each buffer also has a shift. The rest is for the other arguments, of which a sort has the most.
int32_t most_buffers(const Limits &limits) {
    constexpr size_t other_bytes = 96, most = 512;
    return static_cast<int32_t>(std::min((limits.argument_bytes - other_bytes) / 16, most));
}

int32_t capacity_for(int32_t buffers, const Limits &limits) {
    int32_t capacity = fewest_buffers;
    while (capacity < buffers)
        capacity *= 4;
    return std::min(capacity, most_buffers(limits));
}

size_t job_argument_bytes(const simt::Launch &launch) {
    constexpr size_t before = 8; // the variant, and padding
    const size_t bytes =
        launch.kernel() == small_strided ? before + sizeof(simt::WordJob<simt::SmallIndexMap>)
        : launch.kernel() == strided     ? before + sizeof(simt::WordJob<simt::IndexMap>)
        : launch.kernel() == transpose   ? before + sizeof(simt::TransposeJob)
                                         : sizeof(simt::Job);
    // Every device takes 1,024 bytes of arguments.
    static_assert(fewest_buffers * size_t{16} + sizeof(simt::PlanTile) + sizeof(simt::Job) <= 1024);
    return (bytes + 15) / 16 * 16;
}

Kernel &nest_kernel(Context &context, const simt::Launch &launch) {
    const int width = specialised_width(launch.width(), launch.tiles);
    const bool small = launch.kernel() == small_strided;
    return context.kernels({static_cast<uint64_t>(width), small ? 1U : 2U, 0}, [&] {
        return Source{concat("#define WIDTH ", width, "\n#define SMALL ", small, '\n',
                             preamble(context, 1, false), sources::words, sources::nests,
                             layout_checks()),
                      {"move_nests"}};
    })[0];
}

Kernel &kernel_alone(Context &context, const simt::Launch &launch) {
    return tile_kernel(context, kernel_set(launch.kernel()),
                       specialised_width(launch.width(), launch.tiles), job_argument_bytes(launch),
                       false, fewest_buffers);
}

Kernel &plan_kernel(Context &context, std::span<const simt::Launch> shapes, int64_t tiles,
                    bool with_table, int32_t capacity) {
    uint32_t kernels = 0, widths = 0;
    for (const simt::Launch &shape : shapes) {
        kernels |= kernel_set(shape.kernel());
        widths |= static_cast<uint32_t>(shape.width());
    }
    if (with_table)
        kernels = all_kernels;
    for (const uint32_t set : {kernel_set(strided), mapped_kernels, replacing_kernels, all_kernels})
        if ((kernels & ~set) == 0) {
            kernels = set;
            break;
        }
    const bool one_width = std::has_single_bit(widths) && (kernels & ~mapped_kernels) == 0;
    return tile_kernel(context, kernels,
                       specialised_width(one_width ? static_cast<int>(widths) : 0, tiles), 0,
                       with_table, capacity);
}

OrderedKernels ordered_kernels(Context &context, int32_t capacity) {
    const std::span<Kernel> all = context.kernels({0, 0, static_cast<uint64_t>(capacity)}, [&] {
        return Source{preamble(context, capacity, true) + sources::ordered,
                      {"make_keys", "sort_few", "merge", "find_straddles", "fold"}};
    });
    return {all[0], all[1], all[2], all[3], all[4]};
}

} // namespace sheaf::opencl

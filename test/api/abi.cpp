// The layouts that compiled programs rely on. A struct may only grow at its end.
#include "support/place.hpp"

#include <config.h>
#include <sheaf.h>

#ifdef SHEAF_HAVE_MPI
#include <sheaf_mpi.h>
#endif

namespace {

using Numbers = std::vector<size_t>;

#define AT(member) offsetof(Struct, member)
// The offsets of its members, then its size.
#define LAYOUT(type, ...)                                                                          \
    ([] {                                                                                          \
        using Struct = type;                                                                       \
        return Numbers{__VA_ARGS__, sizeof(Struct)};                                               \
    }())

TEST(Abi, StructsKeepTheirOffsets) {
    EXPECT_EQ(LAYOUT(sheaf_segment, AT(offset), AT(bytes)), (Numbers{0, 8, 16}));
    EXPECT_EQ(LAYOUT(sheaf_indices, AT(struct_size), AT(values), AT(count), AT(bound), AT(type),
                     AT(unique), AT(first), AT(constant)),
              (Numbers{0, 8, 16, 24, 32, 40, 48, 56, 64}));
    EXPECT_EQ(LAYOUT(sheaf_transform, AT(struct_size), AT(period), AT(scale), AT(shift), AT(wire)),
              (Numbers{0, 8, 16, 24, 32, 40}));
    EXPECT_EQ(LAYOUT(sheaf_move, AT(struct_size), AT(src), AT(src_count), AT(src_type),
                     AT(src_offset), AT(src_indices), AT(dst), AT(dst_count), AT(dst_type),
                     AT(dst_offset), AT(dst_indices), AT(bytes), AT(op), AT(reserved),
                     AT(transform), AT(flags)),
              (Numbers{0, 8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 100, 104, 112, 120}));
    EXPECT_EQ(LAYOUT(sheaf_strides, AT(row), AT(column), AT(batch)), (Numbers{0, 8, 16, 24}));
    EXPECT_EQ(LAYOUT(sheaf_gemm, AT(struct_size), AT(type), AT(m), AT(n), AT(k), AT(batch_count),
                     AT(alpha), AT(beta), AT(a), AT(a_strides), AT(b), AT(b_strides), AT(c),
                     AT(c_strides), AT(conjugate_a), AT(conjugate_b), AT(workspace_bytes),
                     AT(input_type), AT(math), AT(reserved)),
              (Numbers{0,   8,   16,  24,  32,  40,  48,  56,  64,  72, 96,
                       104, 128, 136, 160, 164, 168, 176, 184, 188, 192}));
    EXPECT_EQ(LAYOUT(sheaf_device_info, AT(struct_size), AT(name), AT(memory_bytes),
                     AT(architecture), AT(has_code), AT(uuid), AT(pci_address), AT(why_no_code)),
              (Numbers{0, 8, 264, 272, 276, 280, 296, 312, 320}));
    EXPECT_EQ(LAYOUT(sheaf_setting_info, AT(struct_size), AT(name), AT(accepts), AT(default_value),
                     AT(help), AT(value), AT(problem), AT(normalized)),
              (Numbers{0, 8, 16, 24, 32, 40, 48, 56, 64}));
#ifdef SHEAF_HAVE_MPI
    EXPECT_EQ(LAYOUT(sheaf_message, AT(struct_size), AT(buffer), AT(count), AT(type), AT(indices),
                     AT(received), AT(peer), AT(tag), AT(op), AT(reserved), AT(transform),
                     AT(flags)),
              (Numbers{0, 8, 16, 24, 32, 40, 48, 52, 56, 60, 64, 72, 80}));
    EXPECT_EQ(LAYOUT(sheaf_field, AT(struct_size), AT(buffer), AT(type), AT(sizes), AT(ghosts),
                     AT(ghosts_high), AT(wire), AT(ndims), AT(reserved), AT(axes), AT(strides),
                     AT(staggered), AT(direction_count), AT(directions)),
              (Numbers{0, 8, 16, 24, 32, 40, 48, 56, 60, 64, 72, 80, 88, 96, 104}));
    EXPECT_EQ(LAYOUT(sheaf_graph, AT(struct_size), AT(root_count), AT(leaf_count), AT(owners),
                     AT(roots), AT(leaves)),
              (Numbers{0, 8, 16, 24, 32, 40, 48}));
    EXPECT_EQ(LAYOUT(sheaf_ids, AT(struct_size), AT(root_count), AT(root_ids), AT(roots),
                     AT(leaf_count), AT(leaf_ids), AT(leaves)),
              (Numbers{0, 8, 16, 24, 32, 40, 48, 56}));
    EXPECT_EQ(LAYOUT(sheaf_array, AT(struct_size), AT(roots), AT(leaves), AT(type), AT(leaf_type),
                     AT(transform), AT(op), AT(flags)),
              (Numbers{0, 8, 16, 24, 32, 40, 48, 52, 56}));
    EXPECT_EQ(
        LAYOUT(sheaf_pattern_info, AT(struct_size), AT(peers), AT(device_bytes), AT(host_bytes)),
        (Numbers{0, 8, 16, 24, 32}));
    EXPECT_EQ(
        LAYOUT(sheaf_exchange_options, AT(struct_size), AT(share_with), AT(flags), AT(reserved)),
        (Numbers{0, 8, 16, 20, 24}));
    EXPECT_EQ(LAYOUT(sheaf_exchange_info, AT(struct_size), AT(device_bytes), AT(host_bytes),
                     AT(why_not_enqueued), AT(can_enqueue), AT(reserved)),
              (Numbers{0, 8, 16, 24, 32, 36, 40}));
    EXPECT_EQ(LAYOUT(sheaf_envelope, AT(peer), AT(tag), AT(bytes)), (Numbers{0, 4, 8, 16}));
    EXPECT_EQ(LAYOUT(sheaf_grid_info, AT(struct_size), AT(rows), AT(columns), AT(row), AT(column),
                     AT(workspace_bytes), AT(bytes_sent), AT(set_ups)),
              (Numbers{0, 8, 12, 16, 20, 24, 32, 40, 48}));
#endif
}

// With the sizes of release 0.3.0.
TEST(Abi, AnOutputOfAnEarlierSizeIsFilledOnlySoFar) {
    const char *const untouched = "untouched";
    sheaf_setting_info setting{};
    setting.struct_size = 56;
    setting.normalized = untouched;
    ASSERT_EQ(sheaf_setting_query(0, &setting), SHEAF_SUCCESS);
    EXPECT_STREQ(setting.name, "SHEAF_LOG");
    EXPECT_EQ(setting.struct_size, 56U);
    EXPECT_EQ(setting.normalized, untouched);
    setting.struct_size = 48;
    EXPECT_EQ(sheaf_setting_query(0, &setting), SHEAF_ERR_ARGUMENT);
}

TEST(Abi, AGpuIsDescribedInAnEarlierSize) {
    SKIP_WITHOUT_GPU();
    const char *const untouched = "untouched";
    sheaf_device_info gpu{};
    gpu.struct_size = 312;
    gpu.why_no_code = untouched;
    ASSERT_EQ(sheaf_device_query(0, &gpu), SHEAF_SUCCESS);
    EXPECT_EQ(gpu.has_code, 1);
    EXPECT_EQ(gpu.why_no_code, untouched);
}

} // namespace

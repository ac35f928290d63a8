// Devices that lack something. The device here is made to say so.
#include "opencl/fixture.hpp"

#include <cstring>

namespace sheaf::test {
namespace {

class OpenClLimits : public OpenCl {
protected:
    // Only contexts that are imported afterwards get the answer.
    static void answer(cl_device_info name, cl_ulong value) {
        static cl_device_info changed = 0;
        static cl_ulong given = 0;
        changed = name;
        given = value;
        opencl::cl().clGetDeviceInfo = [](cl_device_id device, cl_device_info asked, size_t bytes,
                                          void *into, size_t *needed) {
            const cl_int error = real.clGetDeviceInfo(device, asked, bytes, into, needed);
            if (asked == changed)
                std::memcpy(into, &given, bytes);
            return error;
        };
    }

    static int launches_to_sum(const OwnContext &own, sheaf_type kind) {
        const Held from(Numbers(1), SHEAF_MEMORY_DEVICE, own.number()),
            to(Numbers(1), SHEAF_MEMORY_DEVICE, own.number());
        return launches_of(
            [&] { copy(from.data(), 1, kind, to.data(), 1, kind, SHEAF_SUM, own.queue()); });
    }

    static void check_all_kinds(const OwnContext &own) {
        check_all_arithmetic(place_of(own), library_runner(own.queue()), false);
        check_random_plans(place_of(own), library_plan_runner(own.queue()), 191, 12);
        check_long_transforms(place_of(own), SHEAF_MEMORY_PAGEABLE, 200000);
    }
};

TEST_F(OpenClLimits, WithoutFp64TheHostDoesDoublesAndTransforms) {
    answer(CL_DEVICE_DOUBLE_FP_CONFIG, 0);
    const OwnContext own;
    EXPECT_EQ(launches_to_sum(own, SHEAF_FLOAT), 1);
    EXPECT_EQ(launches_to_sum(own, SHEAF_DOUBLE), 0);
    check_all_kinds(own);
    const double two = 2;
    double product = 0;
    EXPECT_TRUE(
        refused(sheaf_dgemm('N', 'N', 1, 1, 1, 1, &two, 1, &two, 1, 0, &product, 1, own.queue()),
                SHEAF_ERR_UNSUPPORTED, "has no FP64"));
}

TEST_F(OpenClLimits, WithoutSubnormalsTheHostDoesFloats) {
    answer(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST);
    const OwnContext own;
    EXPECT_EQ(launches_to_sum(own, SHEAF_FLOAT), 0);
    EXPECT_EQ(launches_to_sum(own, SHEAF_DOUBLE), 1);
    Random random(192);
    EXPECT_TRUE(multiplies(
        random_gemm(random, SHEAF_COMPLEX_FLOAT, 33, 9, 20, 1),
        {SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PAGEABLE, gemm_in(own.queue())},
        random));
}

TEST_F(OpenClLimits, AProductsWorkspaceFitsTheLargestBuffer) {
    answer(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 5 << 20);
    const OwnContext own;
    void *memory = nullptr;
    EXPECT_TRUE(refused(sheaf_alloc(6 << 20, SHEAF_MEMORY_DEVICE, own.number(), &memory),
                        SHEAF_ERR_NO_MEMORY, "CL_DEVICE_MAX_MEM_ALLOC_SIZE"));
    Random random(193);
    GemmCase gemm = random_gemm(random, SHEAF_DOUBLE, 900, 900, 3, 1);
    gemm.data = GemmCase::Data::whole;
    EXPECT_TRUE(multiplies(
        gemm,
        {SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PAGEABLE, gemm_in(own.queue())},
        random));
}

TEST_F(OpenClLimits, ADeviceThatCannotRunTheKernelsIsRefused) {
    const auto import = [] {
        try {
            const OwnContext own;
            return SHEAF_SUCCESS;
        } catch (const Error &error) {
            return error.status();
        }
    };
    answer(CL_DEVICE_MAX_WORK_GROUP_SIZE, 64);
    EXPECT_TRUE(refused(import(), SHEAF_ERR_UNSUPPORTED, "fewer than 128 work-items"));
    answer(CL_DEVICE_ENDIAN_LITTLE, CL_FALSE);
    EXPECT_TRUE(refused(import(), SHEAF_ERR_UNSUPPORTED, "big-endian"));
}

} // namespace
} // namespace sheaf::test

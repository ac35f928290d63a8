// Each kernel on small data, and with no two stores to one byte, so that Oclgrind can look for
// races.
#include "opencl/fixture.hpp"

namespace sheaf::test {
namespace {

using namespace model;

using OpenClKernels = OpenCl;

bool stores_once(const Scenario &scenario) {
    const SideCase &dst = scenario.dst;
    if (dst.indices && !dst.indices->unique)
        return false;
    Numbers addresses = dst.model.addresses(dst.indices ? dst.indices->bound : dst.count);
    std::ranges::sort(addresses);
    return std::ranges::adjacent_find(addresses) == addresses.end();
}

TEST_F(OpenClKernels, MoveEachKindOfLayout) {
    Random random(194);
    const Model byte = basic(SHEAF_BYTE), number = basic(SHEAF_DOUBLE);
    const Model record = structure({3, 1, 1}, {0, 48, 56}, {number, basic(SHEAF_INT32), byte});
    const Place place = place_of(shared());
    for (const auto &[type, count] : {std::pair(vector(70, 6, 10, number), 1),
                                      {vector(700, 13, 29, byte), 1},
                                      {record, 300},
                                      {vector(5, 2051, 4099, byte), 1},
                                      {indexed_block(3, {30, 0, 9, 18, 3}, number), 40},
                                      {indexed({400, 3, 250}, {0, 500, 600}, number), 1},
                                      {resized(vector(40, 1, 51, number), 0, 8), 50}})
        for (const Scenario &scenario :
             {Scenario::pack(type, count), Scenario::unpack(type, count)})
            for (const Runner &run :
                 {library_runner(shared().queue()), plan_runner(shared().queue(), place)})
                ASSERT_TRUE(holds(scenario, place, run, random));
}

TEST_F(OpenClKernels, MoveRandomTypesAndLists) {
    Random random(195);
    for (int done = 0; done < share_of(100);)
        if (const Scenario scenario = random_scenario(random, done % 2 == 0, done % 4 < 2);
            scenario.bytes < 3000 && (scenario.op != SHEAF_REPLACE || stores_once(scenario))) {
            ASSERT_TRUE(
                holds(scenario, place_of(shared()), library_runner(shared().queue()), random));
            ++done;
        }
}

TEST_F(OpenClKernels, RunPlansOfSumsAndTransforms) {
    check_random_plans(place_of(shared()), library_plan_runner(shared().queue()), 196, 20);
    check_long_transforms(place_of(shared()), SHEAF_MEMORY_PAGEABLE, 3000);
}

TEST_F(OpenClKernels, Multiply) {
    Random random(197);
    const GemmSite site{SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PAGEABLE,
                        gemm_in(shared().queue())};
    for (sheaf_type type : gemm_types)
        ASSERT_TRUE(multiplies(random_gemm(random, type, 35, 7, 19, 2), site, random));
    ASSERT_TRUE(multiplies(random_gemm(random, SHEAF_FLOAT, 131, 129, 17, 1), site, random));
    ASSERT_TRUE(multiplies(random_gemm(random, SHEAF_COMPLEX_FLOAT, 3, 2, 601, 1), site, random));
}

} // namespace
} // namespace sheaf::test

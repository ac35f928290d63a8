// Settings are read once, so each test runs in a process of its own.
#include "support/scenario.hpp"

#include <thread>

namespace sheaf::test {
namespace {

void check_everything(const Place &place, int rounds) {
    const Queue queue = place.queue();
    check_random_moves(place, library_runner(queue), 31, rounds, false);
    check_random_moves(place, library_runner(queue), 32, rounds / 4, true);
    check_random_moves(place, library_runner(queue), 33, rounds / 8, true, true);
}

sheaf_status move_one_byte() {
    const char from = 1;
    char to = 0;
    const sheaf_status status = sheaf_pack(&from, 1, SHEAF_BYTE, 0, 1, &to, nullptr);
    EXPECT_EQ(to, status == SHEAF_SUCCESS ? 1 : 0);
    return status;
}

void check_host_path(const char *path) {
    IN_FRESH_PROCESS("SHEAF_HOST_PATH", path, "^$", [] {
        check_everything(on_host, 800);
        check_all_arithmetic(on_host, library_runner(nullptr));
    });
    IN_FRESH_PROCESS("SHEAF_HOST_PATH", path,
                     std::string("SHEAF_REPLACE of 1 bytes: host path ") + path, [] {
                         setenv("SHEAF_LOG", "info", 1);
                         move_one_byte();
                     });
}

TEST(Settings, ForceThePortableHostPath) {
    check_host_path("portable");
}

TEST(Settings, ForceTheAvx2HostPath) {
    int present = 0;
    check(sheaf_has_feature(SHEAF_FEATURE_AVX2, &present));
    if (present == 0)
        GTEST_SKIP() << "this processor lacks AVX2";
    check_host_path("avx2");
}

TEST(Settings, ForceTheGeneralGpuKernel) {
    SKIP_WITHOUT_GPU();
    IN_FRESH_PROCESS("SHEAF_GPU_KERNEL", "general", "^$", [] { check_everything(on_device, 600); });
}

TEST(Settings, BoundTheStagingBesideGpu) {
    SKIP_WITHOUT_GPU();
    IN_FRESH_PROCESS("SHEAF_STAGING_BYTES", "4K", "^$", [] {
        const std::jthread other([] {
            check_everything(
                {"down", SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_PAGEABLE, Place::Queued::gpu}, 120);
        });
        check_everything({"up", SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_DEVICE, Place::Queued::gpu},
                         120);
    });
}

sheaf_setting_info setting_named(std::string_view name) {
    sheaf_setting_info info{};
    info.struct_size = sizeof info;
    for (int index = 0; info.name == nullptr || info.name != name; ++index)
        check(sheaf_setting_query(index, &info));
    return info;
}

TEST(Settings, AreReadAsPeopleSpellThem) {
    for (const char *size :
         {"", "65536", " 64 MiB ", "1g", "512kB", "8M\r", "1.5G", "1T", "2GiB", ".5 Mi", "\"8M\""})
        IN_FRESH_PROCESS("SHEAF_STAGING_BYTES", size, "^$",
                         [] { EXPECT_EQ(move_one_byte(), SHEAF_SUCCESS); });
    for (const char *yes : {" INFO", "on", "True", "1", "yes"})
        IN_FRESH_PROCESS("SHEAF_LOG", yes, "host path",
                         [] { EXPECT_EQ(move_one_byte(), SHEAF_SUCCESS); });
    for (const char *no : {"OFF", "false", "0", "no"})
        IN_FRESH_PROCESS("SHEAF_LOG", no, "^$", [] { EXPECT_EQ(move_one_byte(), SHEAF_SUCCESS); });
}

TEST(Settings, AreGivenToOtherLibrariesInOneSpelling) {
    for (const auto &setting : {std::array{"SHEAF_PMPI_HOST", "True", "1"},
                                std::array{"SHEAF_SCALAPACK_GPU", "off", "never"},
                                std::array{"SHEAF_CUDA_AWARE", "0", "no"},
                                std::array{"SHEAF_TRANSPORT", "'CUDA_aware'", "cuda-aware"}})
        IN_FRESH_PROCESS(setting[0], setting[1], "^$", [&] {
            const sheaf_setting_info info = setting_named(setting[0]);
            EXPECT_STREQ(info.value, setting[1]);
            EXPECT_STREQ(info.normalized, setting[2]);
            EXPECT_EQ(info.problem, nullptr);
        });
}

TEST(Settings, WithAMisspeltNameArePointedOut) {
    for (const auto &names :
         {std::array{"SHEAF_TRANPORT", "SHEAF_TRANSPORT"}, std::array{"sheaf_log", "SHEAF_LOG"},
          std::array{"SHEAF_LOG_LEVEL", "SHEAF_LOG"},
          std::array{"SHEAF_STAGING", "SHEAF_STAGING_BYTES"}}) {
        const std::string line =
            std::string(names[0]) + " is not a setting, and is ignored; did you mean " + names[1];
        IN_FRESH_PROCESS(names[0], "x", "sheaf: " + line, [&] {
            setenv("SHEAF_LOG", "info", 1);
            EXPECT_EQ(move_one_byte(), SHEAF_SUCCESS);
            EXPECT_NE(setting_warnings().find(line + "?\n"), std::string::npos);
        });
    }
    IN_FRESH_PROCESS("SHEAF_PREFIX", "/opt", "^$", [] {
        EXPECT_EQ(move_one_byte(), SHEAF_SUCCESS);
        EXPECT_NE(setting_warnings().find("SHEAF_PREFIX is not a setting, and is ignored\n"),
                  std::string::npos);
    });
}

TEST(Settings, WithABadValueAreNamed) {
    for (const auto &setting : std::vector<std::pair<const char *, const char *>>{
             {"SHEAF_LOG", "loud"},
             {"SHEAF_HOST_PATH", "sse"},
             {"SHEAF_GPU_KERNEL", "x"},
             {"SHEAF_GEMM_KERNEL", "fast"},
             {"SHEAF_GEMM_ARCH", "sm_70"},
             {"SHEAF_GEMM_MATH", "fp16"},
             {"SHEAF_GEMM_WORKSPACE", "63K"},
             {"SHEAF_STAGING_BYTES", "64"},
             {"SHEAF_STAGING_BYTES", "1,5G"},
             {"SHEAF_STAGING_BYTES", "1.2.3G"},
             {"SHEAF_STAGING_BYTES", "on"},
             {"SHEAF_CUDA_AWARE", "maybe"},
             {"SHEAF_STAGING_BYTES", "-8M"},
             {"SHEAF_STAGING_BYTES", "99999999999999G"}})
        IN_FRESH_PROCESS(setting.first, setting.second, "^$", [&] {
            EXPECT_TRUE(refused(move_one_byte(), SHEAF_ERR_ARGUMENT,
                                std::string(setting.first) + " is \"" + setting.second + '"'));
        });
}

TEST(Settings, ThatHideEveryGpuLeaveTheHostWorkingSilently) {
    IN_FRESH_PROCESS("CUDA_VISIBLE_DEVICES", "", "^$", [] {
        EXPECT_EQ(move_one_byte(), SHEAF_SUCCESS);
        EXPECT_NE(why_no_gpu(), nullptr);
        EXPECT_EQ(move_one_byte(), SHEAF_SUCCESS);
    });
}

} // namespace
} // namespace sheaf::test

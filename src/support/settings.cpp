#include "support/settings.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

namespace sheaf {
namespace {

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blank = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
    return text.substr(0, text.find_last_not_of(blank) + 1);
}

std::string lowercase(std::string_view text) {
    std::string lower(text);
    for (char &letter : lower)
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lower;
}

template <class Value>
bool choose(std::string_view text, Value &out,
            std::initializer_list<std::pair<std::string_view, Value>> choices) {
    for (const auto &[name, value] : choices)
        if (name == text) {
            out = value;
            return true;
        }
    return false;
}

bool parse_size(std::string_view text, int64_t least, int64_t &out) {
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const std::string_view unit = trimmed(text.substr(static_cast<size_t>(end - text.data())));
    int shift = 0;
    const bool known = choose(unit, shift,
                              {{"", 0},
                               {"b", 0},
                               {"k", 10},
                               {"kb", 10},
                               {"kib", 10},
                               {"m", 20},
                               {"mb", 20},
                               {"mib", 20},
                               {"g", 30},
                               {"gb", 30},
                               {"gib", 30}});
    return error == std::errc{} && known &&
           !__builtin_mul_overflow(number, int64_t{1} << shift, &out) && out >= least;
}

struct Declaration {
    const char *name;
    const char *accepts;
    const char *default_value;
    const char *help;
    bool (*parse)(std::string_view, Settings &);
};

constexpr std::array<Declaration, 12> declarations{{
    {"SHEAF_LOG", "off or info", "off",
     "info prints the kernel of each move and product, and the transport to each peer, on stderr",
     [](std::string_view text, Settings &into) {
         return choose(text, into.log, {{"off", false}, {"0", false}, {"info", true}, {"1", true}});
     }},
    {"SHEAF_HOST_PATH", "auto, portable or avx2", "auto", "the instruction set of host moves",
     [](std::string_view text, Settings &into) {
         return choose(text, into.host_path,
                       {{"auto", HostPath::automatic},
                        {"portable", HostPath::portable},
                        {"avx2", HostPath::avx2}});
     }},
    {"SHEAF_GPU_KERNEL", "auto or general", "auto",
     "general sends every GPU move through the untuned kernels",
     [](std::string_view text, Settings &into) {
         return choose(text, into.general_kernel_only, {{"auto", false}, {"general", true}});
     }},
    {"SHEAF_STAGING_BYTES", "a size of 4K or more (K, M and G are powers of 1024)", "64M",
     "the most pinned memory that carries pageable data to and from each GPU",
     [](std::string_view text, Settings &into) {
         return parse_size(text, 4096, into.staging_bytes);
     }},
    {"SHEAF_TRANSPORT", "auto, ipc, cuda-aware or staged", "auto",
     "how data travels between ranks; a forced transport that cannot work is an error",
     [](std::string_view text, Settings &into) {
         return choose(text, into.transport,
                       {{"auto", TransportChoice::automatic},
                        {"ipc", TransportChoice::ipc},
                        {"cuda-aware", TransportChoice::cuda_aware},
                        {"cuda_aware", TransportChoice::cuda_aware},
                        {"staged", TransportChoice::staged}});
     }},
    {"SHEAF_PIECE_BYTES", "a size from 4K to 1G", "256K",
     "the size of the pieces in which a staged exchange sends",
     [](std::string_view text, Settings &into) {
         return parse_size(text, 4096, into.piece_bytes) && into.piece_bytes <= 1 << 30;
     }},
    {"SHEAF_GEMM_KERNEL", "auto or portable", "auto",
     "portable keeps products from Hopper's own kernels, and from the system's BLAS",
     [](std::string_view text, Settings &into) {
         return choose(text, into.portable_gemm_only, {{"auto", false}, {"portable", true}});
     }},
    {"SHEAF_GEMM_MATH", "plain, split or tf32", "plain",
     "split lets float products use tensor cores at FP32's accuracy, and tf32 at 11 bits",
     [](std::string_view text, Settings &into) {
         return choose(
             text, into.gemm_math,
             {{"plain", SHEAF_MATH_PLAIN}, {"split", SHEAF_MATH_SPLIT}, {"tf32", SHEAF_MATH_TF32}});
     }},
    {"SHEAF_GEMM_WORKSPACE", "a size of 64K or more", "2G",
     "the most GPU memory that holds a product's host operands, and copies of its factors",
     [](std::string_view text, Settings &into) {
         return parse_size(text, least_gemm_workspace, into.gemm_workspace);
     }},
    {"SHEAF_GRID_WORKSPACE", "a size of 64K or more", "2G",
     "the most memory that holds a rank's panels in a distributed product",
     [](std::string_view text, Settings &into) {
         return parse_size(text, least_gemm_workspace, into.grid_workspace);
     }},
    // The libraries of src/compat read their own through sheaf_setting_query.
    {"SHEAF_SCALAPACK_GPU", "auto, always or never", "auto",
     "whether libsheaf_scalapack multiplies host matrices on a GPU; auto does so for large ones",
     [](std::string_view text, Settings &) {
         return text == "auto" || text == "always" || text == "never";
     }},
    {"SHEAF_PMPI_HOST", "0 or 1", "0", "1 makes libsheaf_pmpi stage host buffers too, for testing",
     [](std::string_view text, Settings &) {
         bool on = false;
         return choose(text, on, {{"0", false}, {"off", false}, {"1", true}, {"on", true}});
     }},
}};

struct Environment {
    Settings values;
    std::vector<SettingReport> reports;
    std::string first_problem;

    Environment() {
        for (const Declaration &setting : declarations) {
            const char *given = std::getenv(setting.name);
            if (given == nullptr || trimmed(given).empty())
                given = setting.default_value;
            std::string problem;
            if (!setting.parse(lowercase(trimmed(given)), values))
                problem =
                    concat(setting.name, " is \"", given, "\", but must be ", setting.accepts);
            if (first_problem.empty())
                first_problem = problem;
            reports.push_back({setting.name, setting.accepts, setting.default_value, setting.help,
                               given, problem});
        }
    }
};

const Environment &environment() {
    static const auto *const once = new Environment; // outlives the caller's static destructors
    return *once;
}

} // namespace

const std::vector<SettingReport> &setting_reports() {
    return environment().reports;
}

const Settings &settings() {
    const Environment &read = environment();
    if (!read.first_problem.empty())
        fail(SHEAF_ERR_ARGUMENT, read.first_problem.c_str());
    return read.values;
}

} // namespace sheaf

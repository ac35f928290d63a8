#include "support/settings.hpp"

#include "support/spelling.hpp"

#include <config.h>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>

namespace sheaf {
namespace {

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
    out = size_in_bytes(text).value_or(0);
    return out >= least;
}

bool is_switch(std::string_view text, Settings & /*into*/) {
    return text == "0" || text == "1";
}

template <int64_t least>
bool is_size(std::string_view text, Settings & /*into*/) {
    return size_in_bytes(text) >= least;
}

// "80" for 8.0, sm_80, compute_80 and cc80, once they are normalized.
std::string architecture_number(std::string_view text) {
    for (const std::string_view prefix : {"sm", "compute", "cc", "-"})
        text.remove_prefix(text.starts_with(prefix) ? prefix.size() : 0);
    std::string number(text);
    std::erase(number, '.');
    return number;
}

struct Declaration {
    const char *name;
    const char *accepts;
    const char *default_value;
    const char *help;
    bool (*parse)(std::string_view, Settings &);
    // The values that any word for yes or no stands for, if it may be given.
    const char *for_yes = nullptr;
    const char *for_no = nullptr;
    // A size for src/compat, which has no parser: its report gives the number of bytes.
    bool reports_bytes = false;
};

#ifdef SHEAF_HAVE_OPENCL
constexpr bool built_with_opencl = true;
#else
constexpr bool built_with_opencl = false;
#endif

bool names_opencl(std::string_view text) {
    return built_with_opencl && (text == "opencl" || text == "ocl" || text == "cl");
}

constexpr std::array<Declaration, 22> declarations{{
    {"SHEAF_LOG", "off or info", "off",
     "info prints the kernel of each move and product, and the transport to each peer, on stderr",
     [](std::string_view text, Settings &into) {
         return choose(text, into.log,
                       {{"off", false}, {"info", true}, {"debug", true}, {"verbose", true}});
     },
     "info", "off"},
    {"SHEAF_BACKEND",
     built_with_opencl ? "cuda or opencl" : "cuda, since this library was built without OpenCL",
     "cuda", "whose devices sheaf counts, binds ranks to and allocates on",
     [](std::string_view text, Settings &) {
         return text == "cuda" || text == "auto" || names_opencl(text);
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
    {"SHEAF_STAGING_BYTES", "a size of 4K or more (K, M, G and T are powers of 1024)", "64M",
     "the most pinned memory that carries pageable data to and from each GPU",
     [](std::string_view text, Settings &into) {
         return parse_size(text, 4096, into.staging_bytes);
     }},
    {"SHEAF_TRANSPORT", "auto, ipc, cuda-aware, staged or nccl", "auto",
     "how data travels between ranks; a forced transport that cannot work is an error",
     [](std::string_view text, Settings &into) {
         return choose(text, into.transport,
                       {{"auto", TransportChoice::automatic},
                        {"ipc", TransportChoice::ipc},
                        {"cuda-aware", TransportChoice::cuda_aware},
                        {"staged", TransportChoice::staged},
                        {"nccl", TransportChoice::nccl}});
     }},
    {"SHEAF_CUDA_AWARE", "auto, yes or no", "auto",
     "whether the MPI takes device pointers; auto believes what the MPI says",
     [](std::string_view text, Settings &into) {
         return choose(text, into.cuda_aware,
                       {{"auto", std::nullopt}, {"yes", true}, {"no", false}});
     },
     "yes", "no"},
    {"SHEAF_PIECE_BYTES", "a size from 4K to 1G", "256K",
     "the size of the pieces in which a staged exchange sends",
     [](std::string_view text, Settings &into) {
         return parse_size(text, 4096, into.piece_bytes) && into.piece_bytes <= 1 << 30;
     }},
    {"SHEAF_GEMM_KERNEL", "auto, portable or emulated", "auto",
     "portable keeps products from the tuned GPU kernels, and from the system's BLAS; "
     "emulated uses that math mode even where it is slower",
     [](std::string_view text, Settings &into) {
         into.always_emulates = text == "emulated";
         return choose(text, into.portable_gemm_only,
                       {{"auto", false}, {"portable", true}, {"emulated", false}});
     }},
    {"SHEAF_GEMM_ARCH", "auto, 75, 80, 86, 89, 90, 100 or 120", "auto",
     "makes a GPU multiply with that architecture's kernels, limits and rates, for testing",
     [](std::string_view text, Settings &into) {
         return choose(architecture_number(text), into.gemm_architecture,
                       {{"auto", 0},
                        {"native", 0},
                        {"75", 75},
                        {"80", 80},
                        {"86", 86},
                        {"89", 89},
                        {"90", 90},
                        {"90a", 90},
                        {"100", 100},
                        {"120", 120}});
     }},
    {"SHEAF_GEMM_MATH", "plain, split, tf32 or emulated", "plain",
     "split lets float products use tensor cores at about 22 bits, and tf32 at 11 bits; "
     "emulated is split, and lets doubles use integer tensor cores at full accuracy",
     [](std::string_view text, Settings &into) {
         return choose(text, into.gemm_math,
                       {{"plain", SHEAF_MATH_PLAIN},
                        {"split", SHEAF_MATH_SPLIT},
                        {"tf32", SHEAF_MATH_TF32},
                        {"emulated", SHEAF_MATH_EMULATED}});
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
     },
     "always", "never"},
    {"SHEAF_PMPI_HOST", "0 or 1", "0", "1 makes libsheaf_pmpi stage host buffers too, for testing",
     is_switch, "1", "0"},
    {"SHEAF_PMPI_ALL_RANKS", "0 or 1", "0",
     "1 promises that every rank has libsheaf_pmpi, so that it can use IPC; sheaf-run sets it",
     is_switch, "1", "0"},
    {"SHEAF_PMPI_OVERLAP", "0 or 1", "0",
     "1 keeps libsheaf_pmpi off the default stream, so that MPI calls wait for no other kernel",
     is_switch, "1", "0"},
    {"SHEAF_PMPI_SUMMARY", "0 or 1", "0",
     "1 makes libsheaf_pmpi print at the end what it staged, and how that travelled", is_switch,
     "1", "0"},
    {"SHEAF_PMPI_THRESHOLD", "a size of 1 or more", "64K",
     "the shortest message that libsheaf_pmpi sends by IPC", is_size<1>, nullptr, nullptr, true},
    {"SHEAF_PMPI_IPC_BYTES", "a size of 4K or more", "1G",
     "the most GPU memory that a rank's messages wait in, when libsheaf_pmpi sends them by IPC",
     is_size<4096>, nullptr, nullptr, true},
    {"SHEAF_PROGRESS_THREAD", "yes or no", "no",
     "yes lets a thread move the staged GPU data of blocking exchanges too; it needs "
     "MPI_THREAD_MULTIPLE",
     [](std::string_view text, Settings &into) {
         return choose(text, into.progress_thread, {{"yes", true}, {"no", false}});
     },
     "yes", "no"},
    {"SHEAF_TIMEOUT", "off, or a time such as 30, 500ms, 2.5s, 10min or 1h", "off",
     "a wait for another rank that takes longer fails, and says what it waited for",
     [](std::string_view text, Settings &into) {
         const bool off = yes_or_no(text) == false || text == "never" || text == "inf" ||
                          text == "infinite" || text == "unlimited";
         const std::optional<int64_t> time = off ? 0 : time_in_nanoseconds(text);
         into.timeout = std::chrono::nanoseconds(time.value_or(0));
         return time.has_value();
     }},
}};

// A line for each variable that looks like a setting and is none. Those of the tests are known.
std::vector<std::string> unknown_names() {
    std::vector<std::string> lines;
    for (char **entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view variable = *entry, name = variable.substr(0, variable.find('='));
        const std::string plain = normalized(name);
        if (!plain.starts_with("sheaf-") || plain.starts_with("sheaf-test-") ||
            name == "SHEAF_BLAS_TESTS")
            continue;
        // A name may also be cut short, or go on for too long.
        const auto distance = [&](const Declaration &setting) {
            const std::string known = normalized(setting.name);
            const size_t edits = edit_distance(plain, known);
            return known.starts_with(plain) || plain.starts_with(known) ? std::min<size_t>(edits, 2)
                                                                        : edits;
        };
        const Declaration &nearest = *std::ranges::min_element(declarations, {}, distance);
        if (name != nearest.name)
            lines.push_back(
                concat(name, " is not a setting, and is ignored",
                       distance(nearest) <= 2 ? concat("; did you mean ", nearest.name, '?') : ""));
    }
    return lines;
}

struct Environment {
    Settings values;
    std::vector<SettingReport> reports;
    std::string first_problem, warnings;

    Environment() {
        for (const Declaration &setting : declarations)
            read(setting);
        for (const std::string &line : unknown_names()) {
            warnings += line + '\n';
            if (values.log)
                log_line(line);
        }
    }

    void read(const Declaration &setting) {
        const char *given = std::getenv(setting.name);
        if (given == nullptr || normalized(given).empty())
            given = setting.default_value;
        std::string text = normalized(given), problem;
        if (const auto yes = yes_or_no(text); yes && setting.for_yes != nullptr)
            text = *yes ? setting.for_yes : setting.for_no;
        if (!setting.parse(text, values))
            problem = concat(setting.name, " is \"", given, "\", but must be ", setting.accepts);
        else if (setting.reports_bytes)
            text = concat(*size_in_bytes(text));
        if (first_problem.empty())
            first_problem = problem;
        reports.push_back({setting.name, setting.accepts, setting.default_value, setting.help,
                           given, text, problem});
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

const std::string &unknown_settings() {
    return environment().warnings;
}

bool opencl_is_chosen() {
    const char *const given = std::getenv("SHEAF_BACKEND");
    return given != nullptr && names_opencl(normalized(given));
}

std::chrono::nanoseconds timeout_setting() {
    return environment().values.timeout;
}

const Settings &settings() {
    const Environment &read = environment();
    if (!read.first_problem.empty())
        fail(SHEAF_ERR_ARGUMENT, read.first_problem.c_str());
    return read.values;
}

} // namespace sheaf

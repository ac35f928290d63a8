// sheaf-run: becomes a program, with the interposer preloaded.
#include "tools/command_line.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace {

namespace fs = std::filesystem;

constexpr const char *help = R"(Usage: sheaf-run [OPTION]... PROGRAM [ARGUMENT]...
Runs an MPI program so that it may pass GPU buffers to any MPI. Start it on every rank:

    mpiexec -n 4 sheaf-run ./program

  --overlap      stay off the default stream, so that MPI calls wait for no other kernel
  --scalapack    also take over ScaLAPACK's matrix products
  --some-ranks   other ranks of the job run without sheaf-run, so stage all through the host
  --summary      print at the end what was staged, and how it travelled
  -h, --help     show this text
  -V, --version  show the version
)";

void set_variable(const char *name, const std::string &value) {
    if (setenv(name, value.c_str(), 1) != 0)
        throw std::system_error(errno, std::generic_category(), name);
}

void prepend(const char *name, const std::string &value) {
    const char *const old = std::getenv(name);
    set_variable(name, old != nullptr && *old != '\0' ? value + ':' + old : value);
}

// That of the libsheaf which this tool has loaded, so an installation may be moved.
fs::path library_folder() {
    Dl_info found{};
    if (dladdr(dlsym(RTLD_NEXT, "sheaf_version"), &found) == 0)
        throw std::runtime_error("cannot find the folder of libsheaf");
    return fs::absolute(found.dli_fname).parent_path();
}

// The loader splits LD_PRELOAD at spaces too, but not LD_LIBRARY_PATH.
void preload(const char *name) {
    const fs::path folder = library_folder(), library = folder / name;
    if (!fs::exists(library))
        throw std::runtime_error(library.string() + " is missing");
    if (folder.native().find(':') != std::string::npos)
        throw std::runtime_error("cannot preload " + library.string() + ", whose path has a colon");
    const bool spaced = folder.native().find(' ') != std::string::npos;
    if (spaced)
        prepend("LD_LIBRARY_PATH", folder);
    prepend("LD_PRELOAD", spaced ? name : library.string());
}

} // namespace

int main(int argc, char **argv) {
    bool scalapack = false, all_ranks = true;
    return sheaf::tools::run_tool(
        "sheaf-run", help, argc, argv,
        {{"overlap", no_argument, nullptr, 'o'},
         {"scalapack", no_argument, nullptr, 'l'},
         {"some-ranks", no_argument, nullptr, 'r'},
         {"summary", no_argument, nullptr, 's'}},
        [&](int letter, const char * /*value*/) {
            scalapack |= letter == 'l';
            all_ranks &= letter != 'r';
            if (letter == 'o' || letter == 's')
                set_variable(letter == 'o' ? "SHEAF_PMPI_OVERLAP" : "SHEAF_PMPI_SUMMARY", "1");
        },
        [&](char **command) {
            if (command[0] == nullptr)
                throw sheaf::tools::UsageError("name a program to run");
            set_variable("SHEAF_PMPI_ALL_RANKS", all_ranks ? "1" : "0");
            if (scalapack)
                preload("libsheaf_scalapack.so.0");
            preload("libsheaf_pmpi.so.0");
            execvp(command[0], command);
            const int error = errno;
            (void)std::fprintf(stderr, "sheaf-run: cannot run %s: %s\n", command[0],
                               std::strerror(error));
            std::exit(error == ENOENT ? 127 : 126); // as a shell does
        });
}

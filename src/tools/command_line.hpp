// What the tools' command lines share.
#pragma once

#include <sheaf.hpp>

#include <cstdio>
#include <getopt.h>

namespace sheaf::tools {

constexpr int bad_usage = 2;

inline std::string version() {
    int major = 0, minor = 0, patch = 0;
    check(sheaf_version(&major, &minor, &patch));
    return std::to_string(major) + '.' + std::to_string(minor) + '.' + std::to_string(patch);
}

inline const char *build_fact(sheaf_build_fact fact) {
    const char *text = nullptr;
    check(sheaf_build_info(fact, &text));
    return text;
}

class UsageError : public std::runtime_error {
public:
    using runtime_error::runtime_error;
};

// Hands each of `options` to `take`, then calls `work`. Returns the exit status. If `work` takes
// an argument, that is the rest of the command line, from the first word that is no option.
template <class Take, class Work>
int run_tool(const char *name, const char *help, int argc, char **argv, std::vector<option> options,
             Take take, Work work) {
    options.insert(
        options.end(),
        {{"help", no_argument, nullptr, 'h'}, {"version", no_argument, nullptr, 'V'}, {}});
    constexpr bool takes_command = std::is_invocable_v<Work, char **>;
    try {
        for (int letter = 0; (letter = getopt_long(argc, argv, takes_command ? "+:hV" : ":hV",
                                                   options.data(), nullptr)) != -1;) {
            if (letter == 'h')
                return std::fputs(help, stdout) < 0 ? 1 : 0;
            if (letter == 'V')
                return std::printf("%s %s\n", name, version().c_str()) < 0 ? 1 : 0;
            if (letter == ':')
                throw UsageError(std::string(argv[optind - 1]) + " needs a value");
            if (letter == '?')
                throw UsageError("unknown option " +
                                 (optopt != 0 && argv[optind - 1][1] != '-'
                                      ? std::string{'-', static_cast<char>(optopt)}
                                      : argv[optind - 1]));
            take(letter, optarg);
        }
        if constexpr (takes_command)
            work(argv + optind);
        else if (optind < argc)
            throw UsageError(std::string("unexpected argument ") + argv[optind]);
        else
            work();
        if (std::fflush(stdout) != 0)
            throw std::runtime_error("cannot write the output");
        return 0;
    } catch (const UsageError &error) {
        std::fprintf(stderr, "%s: %s\nTry '%s --help'.\n", name, error.what(), name);
        return bad_usage;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s: %s\n", name, error.what());
        return 1;
    }
}

} // namespace sheaf::tools

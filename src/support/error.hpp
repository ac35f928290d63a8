// The one exception that the library throws. The C boundary turns it into a status.
#pragma once

#include <sheaf/status.h>

#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

namespace sheaf {

class Failure : public std::runtime_error {
public:
    Failure(sheaf_status status, const std::string &message)
        : std::runtime_error(message), status_(status) {}
    [[nodiscard]] sheaf_status status() const { return status_; }

private:
    sheaf_status status_;
};

template <class... Pieces>
std::string concat(const Pieces &...pieces) {
    std::ostringstream text;
    text.exceptions(std::ios::badbit); // or a failed allocation would cut the text silently
    text.imbue(std::locale::classic());
    (text << ... << pieces);
    return text.str();
}

// An argument that should be a letter.
inline std::string spelled(char given) {
    return given >= ' ' && given <= '~' ? concat('\'', given, '\'') : concat(int{given});
}

// By value, so that a caller's variables need no address and stay in registers.
template <class... Pieces>
// NOLINTNEXTLINE(performance-unnecessary-value-param)
[[noreturn, gnu::cold, gnu::noinline]] void fail(sheaf_status status, Pieces... pieces) {
    throw Failure(status, concat(pieces...));
}

// In a catch block: the status and the cause of what was thrown. The text lives as long as that.
inline std::pair<sheaf_status, const char *> failure_in_flight() noexcept {
    try {
        throw;
    } catch (const Failure &failure) {
        return {failure.status(), failure.what()};
    } catch (const std::bad_alloc &) {
        return {SHEAF_ERR_NO_MEMORY, "out of host memory"};
    } catch (const std::length_error &) {
        return {SHEAF_ERR_NO_MEMORY, "out of host memory: a count is too large to store"};
    } catch (const std::exception &other) {
        return {SHEAF_ERR_INTERNAL, other.what()};
    } catch (...) {
        return {SHEAF_ERR_INTERNAL, "an unknown exception"};
    }
}

} // namespace sheaf

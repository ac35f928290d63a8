// The oracle: beside each yaksa type, a plain list of its elements, and bounds found copy by copy.
#pragma once

#include "compat/yaksa/yaksa.h"
#include "support/place.hpp"
#include "support/random.hpp"

namespace sheaf::test {

// Throws, so that a helper with a result can end its test.
inline void succeed(int code) {
    if (code != YAKSA_SUCCESS)
        throw std::runtime_error("libyaksa returned " + std::to_string(code));
}

struct Builtin {
    yaksa_type_t handle;
    const KindFacts *kind; // of the value, in a pair
    int64_t int_offset;    // 0 unless it is a pair
    int64_t extent;
    int64_t alignment;
};

// In the order in which the interface numbers them, from 1.
const std::vector<Builtin> &all_builtins();

struct Twin {
    std::shared_ptr<yaksa_type_t> handle;
    std::string text; // how it was made
    std::vector<Element> elements{};
    Bounds bounds{};
    int64_t alignment = 1;

    operator yaksa_type_t() const { return *handle; }

    // The address of each packed byte of some copies.
    [[nodiscard]] Numbers addresses(int64_t count) const;
};

namespace twin {

// Frees the handle with the last copy of the result.
Twin adopt(const std::function<int(yaksa_type_t *)> &create, const std::string &text);

Twin basic(yaksa_type_t handle);
Twin vector(int64_t count, int64_t length, int64_t stride, const Twin &old, bool in_bytes = false);
Twin resized(const Twin &old, int64_t lb, int64_t extent);
Twin structure(const Numbers &lengths, const Numbers &offsets, const std::vector<Twin> &members);

// From every constructor, with empty, negative, misaligned and overlapping parts.
Twin draw(Random &random, int depth = 3);

} // namespace twin

// An info object with at most one key.
class Hint {
public:
    explicit Hint(const char *key = nullptr, const std::string &value = "") {
        succeed(yaksa_info_create(&info_));
        if (key != nullptr)
            succeed(yaksa_info_keyval_append(info_, key, value.c_str(),
                                             static_cast<unsigned>(value.size() + 1)));
    }
    Hint(const Hint &) = delete;
    Hint &operator=(const Hint &) = delete;
    ~Hint() { EXPECT_EQ(yaksa_info_free(info_), YAKSA_SUCCESS); }

    operator yaksa_info_t() const { return info_; }

private:
    yaksa_info_t info_ = nullptr;
};

// From yaksa_init to yaksa_finalize.
struct Started {
    explicit Started(yaksa_info_t info = nullptr) { succeed(yaksa_init(info)); }
    Started(const Started &) = delete;
    Started &operator=(const Started &) = delete;
    ~Started() { EXPECT_EQ(yaksa_finalize(), YAKSA_SUCCESS); }
};

} // namespace sheaf::test

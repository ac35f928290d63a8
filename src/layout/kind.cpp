#include "layout/kind.hpp"

#include <array>

namespace sheaf {
namespace {

static_assert(sizeof(long double) == 16 && sizeof(long) == 8, "sheaf needs a 64-bit Linux ABI");

struct Facts {
    const char *name;
    int alignment;
};

constexpr std::array<Facts, kind_limit> facts{{
    {"SHEAF_TYPE_NULL", 1},
    {"SHEAF_BYTE", 1},
    {"SHEAF_BOOL", 1},
    {"SHEAF_INT8", 1},
    {"SHEAF_INT16", 2},
    {"SHEAF_INT32", 4},
    {"SHEAF_INT64", 8},
    {"SHEAF_INT128", 16},
    {"SHEAF_UINT8", 1},
    {"SHEAF_UINT16", 2},
    {"SHEAF_UINT32", 4},
    {"SHEAF_UINT64", 8},
    {"SHEAF_FLOAT16", 2},
    {"SHEAF_BFLOAT16", 2},
    {"SHEAF_FLOAT", 4},
    {"SHEAF_DOUBLE", 8},
    {"SHEAF_LONG_DOUBLE", 16},
    {"SHEAF_FLOAT128", 16},
    {"SHEAF_COMPLEX_FLOAT", 4},
    {"SHEAF_COMPLEX_DOUBLE", 8},
    {"SHEAF_COMPLEX_LONG_DOUBLE", 16},
    {"SHEAF_COMPLEX_FLOAT128", 16},
    {"SHEAF_FLOAT_INT", 4},
    {"SHEAF_DOUBLE_INT", 8},
    {"SHEAF_LONG_INT", 8},
    {"SHEAF_2INT", 4},
    {"SHEAF_SHORT_INT", 4},
    {"SHEAF_LONG_DOUBLE_INT", 16},
    {"SHEAF_2FLOAT", 4},
    {"SHEAF_2DOUBLE", 8},
}};

constexpr std::array op_names{"SHEAF_REPLACE", "SHEAF_SUM",  "SHEAF_PROD", "SHEAF_MIN",
                              "SHEAF_MAX",     "SHEAF_LAND", "SHEAF_LOR",  "SHEAF_LXOR",
                              "SHEAF_BAND",    "SHEAF_BOR",  "SHEAF_BXOR", "SHEAF_MINLOC",
                              "SHEAF_MAXLOC"};

} // namespace

int alignment_of(Kind kind) {
    return facts.at(static_cast<size_t>(kind)).alignment;
}

const char *name_of(Kind kind) {
    return facts.at(static_cast<size_t>(kind)).name;
}

const char *name_of(sheaf_op op) {
    return op_names.at(op);
}

} // namespace sheaf

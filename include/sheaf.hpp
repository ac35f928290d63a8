// sheaf for C++20: handles that free themselves, exceptions, and spans. It only wraps sheaf.h,
// whose comments say what each call does.
#ifndef SHEAF_HPP
#define SHEAF_HPP

#include <sheaf.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstddef>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace sheaf {
// Keeps these names apart from the library's own in a static link.
inline namespace v1 {

class Error : public std::runtime_error {
public:
    Error(sheaf_status status, const std::string &message)
        : std::runtime_error(message), status_(status) {}
    [[nodiscard]] sheaf_status status() const noexcept { return status_; }

private:
    sheaf_status status_;
};

inline void check(sheaf_status status) {
    if (status != SHEAF_SUCCESS)
        throw Error(status, sheaf_last_error());
}

namespace detail {

// Converts to its C handle, so that it can be passed to the C calls too.
template <class Handle, sheaf_status (*release)(Handle *)>
class Owner {
public:
    Owner() = default;
    explicit Owner(Handle adopted) noexcept : handle_(adopted) {}
    Owner(Owner &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    Owner &operator=(Owner &&other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Owner() { release(&handle_); }

    operator Handle() const noexcept { return handle_; }

protected:
    void abandon() noexcept { handle_ = nullptr; }

private:
    Handle handle_ = nullptr;
};

// Calls a function whose last argument is its output.
template <class Out, class Function, class... Arguments>
Out get(Function function, Arguments... arguments) {
    Out out{};
    check(function(arguments..., &out));
    return out;
}

template <class First, class... Others>
int64_t common_size(const First &first, const Others &...others) {
    if (((others.size() != first.size()) || ...))
        throw Error(SHEAF_ERR_ARGUMENT, "sheaf: spans that go together differ in size");
    return static_cast<int64_t>(first.size());
}

// The same, among the spans that are not empty.
template <class... Spans>
int64_t size_of_given(const Spans &...spans) {
    const size_t size = std::max({spans.size()...});
    if (((!spans.empty() && spans.size() != size) || ...))
        throw Error(SHEAF_ERR_ARGUMENT, "sheaf: spans that go together differ in size");
    return static_cast<int64_t>(size);
}

template <class Span>
auto data_or_null(const Span &span) {
    return span.empty() ? nullptr : span.data();
}

template <class First, class... Others>
int dimensions(const First &first, const Others &...others) {
    const int64_t count = common_size(first, others...);
    return count > SHEAF_MAX_DIMS ? SHEAF_MAX_DIMS + 1 : static_cast<int>(count);
}

// Describes a member that is an array by its element type and its length.
template <class T>
struct Flat {
    using Element = std::remove_cv_t<T>;
    static constexpr int64_t count = 1;
};
template <class T, size_t n>
struct Flat<T[n]> : Flat<T> {
    static constexpr int64_t count = Flat<T>::count * static_cast<int64_t>(n);
};
template <class T, size_t n>
struct Flat<std::array<T, n>> : Flat<T[n]> {};

} // namespace detail

// The built-in type of an arithmetic type, an enum, std::byte or a std::complex.
template <class T>
sheaf_type builtin() {
    using U = std::remove_cv_t<T>;
    if constexpr (std::is_same_v<U, std::byte>)
        return SHEAF_BYTE;
    else if constexpr (std::is_same_v<U, bool>)
        return SHEAF_BOOL;
    else if constexpr (std::is_enum_v<U>)
        return builtin<std::underlying_type_t<U>>();
    else if constexpr (std::is_integral_v<U> && std::is_signed_v<U>)
        return sizeof(U) == 1   ? SHEAF_INT8
               : sizeof(U) == 2 ? SHEAF_INT16
               : sizeof(U) == 4 ? SHEAF_INT32
               : sizeof(U) == 8 ? SHEAF_INT64
                                : SHEAF_INT128;
    else if constexpr (std::is_integral_v<U> && sizeof(U) <= 8)
        return sizeof(U) == 1   ? SHEAF_UINT8
               : sizeof(U) == 2 ? SHEAF_UINT16
               : sizeof(U) == 4 ? SHEAF_UINT32
                                : SHEAF_UINT64;
    else if constexpr (std::is_same_v<U, float>)
        return SHEAF_FLOAT;
    else if constexpr (std::is_same_v<U, double>)
        return SHEAF_DOUBLE;
    else if constexpr (std::is_same_v<U, long double>)
        return SHEAF_LONG_DOUBLE;
    else if constexpr (std::is_same_v<U, std::complex<float>>)
        return SHEAF_COMPLEX_FLOAT;
    else if constexpr (std::is_same_v<U, std::complex<double>>)
        return SHEAF_COMPLEX_DOUBLE;
    else {
        static_assert(std::is_same_v<U, std::complex<long double>>,
                      "sheaf has no built-in type for this");
        return SHEAF_COMPLEX_LONG_DOUBLE;
    }
}

// A view of a contiguous container, or of a braced list. The latter is valid only during the call.
template <class T>
struct List : std::span<const T> {
    using std::span<const T>::span;
    List(std::span<const T> values) : std::span<const T>(values) {}
    List(std::initializer_list<T> values) : std::span<const T>(values.begin(), values.size()) {}
};

struct Bounds {
    int64_t lb;
    int64_t extent;

    bool operator==(const Bounds &) const = default;
};

class Type : public detail::Owner<sheaf_type, sheaf_type_free> {
public:
    using Owner::Owner;
    using Numbers = List<int64_t>;

    static Type contiguous(int64_t count, sheaf_type old) {
        return make(sheaf_type_contiguous, count, old);
    }
    static Type vector(int64_t count, int64_t length, int64_t stride, sheaf_type old) {
        return make(sheaf_type_vector, count, length, stride, old);
    }
    static Type hvector(int64_t count, int64_t length, int64_t stride, sheaf_type old) {
        return make(sheaf_type_hvector, count, length, stride, old);
    }
    static Type indexed(Numbers lengths, Numbers offsets, sheaf_type old) {
        return make(sheaf_type_indexed, detail::common_size(lengths, offsets), lengths.data(),
                    offsets.data(), old);
    }
    static Type hindexed(Numbers lengths, Numbers offsets, sheaf_type old) {
        return make(sheaf_type_hindexed, detail::common_size(lengths, offsets), lengths.data(),
                    offsets.data(), old);
    }
    static Type indexed_block(int64_t length, Numbers offsets, sheaf_type old) {
        return make(sheaf_type_indexed_block, detail::common_size(offsets), length, offsets.data(),
                    old);
    }
    static Type hindexed_block(int64_t length, Numbers offsets, sheaf_type old) {
        return make(sheaf_type_hindexed_block, detail::common_size(offsets), length, offsets.data(),
                    old);
    }
    static Type structure(Numbers lengths, Numbers offsets, List<sheaf_type> types) {
        return make(sheaf_type_struct, detail::common_size(lengths, offsets, types), lengths.data(),
                    offsets.data(), types.data());
    }
    static Type subarray(Numbers sizes, Numbers subsizes, Numbers starts, sheaf_order order,
                         sheaf_type old) {
        return make(sheaf_type_subarray, detail::dimensions(sizes, subsizes, starts), sizes.data(),
                    subsizes.data(), starts.data(), order, old);
    }
    static Type darray(int size, int rank, Numbers sizes, List<int> distributions, Numbers blocks,
                       List<int> grid, sheaf_order order, sheaf_type old) {
        return make(sheaf_type_darray, size, rank,
                    detail::dimensions(sizes, distributions, blocks, grid), sizes.data(),
                    distributions.data(), blocks.data(), grid.data(), order, old);
    }
    static Type strided(Numbers shape, Numbers byte_strides, sheaf_type old) {
        return make(sheaf_type_strided, detail::dimensions(shape, byte_strides), shape.data(),
                    byte_strides.data(), old);
    }
    static Type resized(sheaf_type old, int64_t lb, int64_t extent) {
        return make(sheaf_type_resized, old, lb, extent);
    }
    static Type dup(sheaf_type old) { return make(sheaf_type_dup, old); }
    static Type deserialize(std::span<const std::byte> bytes) {
        return make(sheaf_type_deserialize, bytes.data(), detail::common_size(bytes));
    }

    // Some members of a struct, with the struct's extent: Type::members(&Atom::position,
    // &Atom::id).
    template <class Struct, class... Members>
    static Type members(Members Struct::*...pointers) {
        union Storage {
            char first;
            Struct object;
            Storage() : first() {}
            ~Storage() {}
        } const storage;
        const Type all = structure({detail::Flat<Members>::count...},
                                   {(reinterpret_cast<intptr_t>(&(storage.object.*pointers)) -
                                     reinterpret_cast<intptr_t>(&storage))...},
                                   {builtin<typename detail::Flat<Members>::Element>()...});
        return resized(all, 0, sizeof(Struct));
    }

    // The elements of a strided view, from its data pointer: anything with std::mdspan's
    // element_type, rank(), extent(r) and stride(r).
    template <class View>
    static Type view(const View &of) {
        using Element = typename View::element_type;
        std::vector<int64_t> shape, strides;
        for (size_t r = 0; r < static_cast<size_t>(of.rank()); ++r) {
            shape.push_back(static_cast<int64_t>(of.extent(r)));
            strides.push_back(static_cast<int64_t>(of.stride(r)) *
                              static_cast<int64_t>(sizeof(Element)));
        }
        return strided(shape, strides, builtin<Element>());
    }

    [[nodiscard]] int64_t size() const { return detail::get<int64_t>(sheaf_type_size, handle()); }
    [[nodiscard]] Bounds bounds() const { return ask(sheaf_type_extent); }
    [[nodiscard]] Bounds true_bounds() const { return ask(sheaf_type_true_extent); }

    [[nodiscard]] std::vector<sheaf_segment> segments(int64_t count, int64_t offset,
                                                      int64_t bytes) const {
        auto written =
            detail::get<int64_t>(sheaf_type_segment_count, handle(), count, offset, bytes);
        std::vector<sheaf_segment> all(static_cast<size_t>(written));
        detail::get<int64_t>(sheaf_type_segments, handle(), count, offset, bytes, all.data(),
                             written, &written);
        return all;
    }

    [[nodiscard]] std::string describe() const {
        auto text = fetch<std::string>(sheaf_type_describe);
        text.pop_back();
        return text;
    }
    [[nodiscard]] std::vector<std::byte> serialize() const {
        return fetch<std::vector<std::byte>>(sheaf_type_serialize);
    }

private:
    [[nodiscard]] sheaf_type handle() const { return *this; }

    template <class Function, class... Arguments>
    static Type make(Function function, Arguments... arguments) {
        return Type(detail::get<sheaf_type>(function, arguments...));
    }

    [[nodiscard]] Bounds ask(sheaf_status (*query)(sheaf_type, int64_t *, int64_t *)) const {
        Bounds found{};
        check(query(*this, &found.lb, &found.extent));
        return found;
    }

    template <class Container, class Function>
    [[nodiscard]] Container fetch(Function function) const {
        const auto needed = detail::get<int64_t>(function, handle(), nullptr, 0);
        Container result(static_cast<size_t>(needed), {});
        detail::get<int64_t>(function, handle(), result.data(), needed);
        return result;
    }
};

class Event : public detail::Owner<sheaf_event, sheaf_event_free> {
public:
    using Owner::Owner;
    void wait() const { check(sheaf_event_wait(*this)); }
    [[nodiscard]] bool done() const {
        return detail::get<int>(sheaf_event_test, sheaf_event{*this}) != 0;
    }
};

// A default-constructed queue is the null queue.
class Queue : public detail::Owner<sheaf_queue, sheaf_queue_free> {
public:
    using Owner::Owner;
    static Queue create(int device) {
        return Queue(detail::get<sheaf_queue>(sheaf_queue_create, device));
    }
    static Queue create(int device, sheaf_stream_kind kind) {
        return Queue(detail::get<sheaf_queue>(sheaf_queue_create_with, device, kind));
    }
    static Queue host() { return create(SHEAF_DEVICE_HOST); }
    static Queue from_cuda_stream(void *stream) {
        return Queue(detail::get<sheaf_queue>(sheaf_queue_from_cuda_stream, stream));
    }
    static Queue from_opencl_queue(void *command_queue) {
        return Queue(detail::get<sheaf_queue>(sheaf_queue_from_opencl_queue, command_queue));
    }

    [[nodiscard]] int device() const {
        return detail::get<int>(sheaf_queue_device, sheaf_queue{*this});
    }
    void set_option(sheaf_queue_option option, int value) const {
        check(sheaf_queue_set_option(*this, option, value));
    }
    [[nodiscard]] int option(sheaf_queue_option option) const {
        return detail::get<int>(sheaf_queue_get_option, sheaf_queue{*this}, option);
    }
    [[nodiscard]] void *cuda_stream() const {
        return detail::get<void *>(sheaf_queue_cuda_stream, sheaf_queue{*this});
    }
    [[nodiscard]] void *opencl_queue() const {
        return detail::get<void *>(sheaf_queue_opencl_queue, sheaf_queue{*this});
    }
    [[nodiscard]] bool done() const {
        return detail::get<int>(sheaf_queue_test, sheaf_queue{*this}) != 0;
    }
    [[nodiscard]] Event record() const {
        return Event(detail::get<sheaf_event>(sheaf_event_record, sheaf_queue{*this}));
    }
    void wait() const { check(sheaf_queue_wait(*this)); }
    void wait_event(sheaf_event event) const { check(sheaf_queue_wait_event(*this, event)); }
};

// Fills `packed`, a span or a contiguous container, from byte `offset` of the packed bytes.
template <std::ranges::contiguous_range Packed>
void pack(const void *src, int64_t count, sheaf_type type, Packed &&packed,
          sheaf_queue queue = nullptr, int64_t offset = 0) {
    const auto bytes = std::as_writable_bytes(std::span(packed));
    check(sheaf_pack(src, count, type, offset, std::ssize(bytes), bytes.data(), queue));
}

template <std::ranges::contiguous_range Packed>
void unpack(const Packed &packed, void *dst, int64_t count, sheaf_type type,
            sheaf_op op = SHEAF_REPLACE, sheaf_queue queue = nullptr, int64_t offset = 0) {
    const auto bytes = std::as_bytes(std::span(packed));
    check(sheaf_unpack(bytes.data(), dst, count, type, offset, std::ssize(bytes), op, queue));
}

inline void copy(const void *src, int64_t src_count, sheaf_type src_type, void *dst,
                 int64_t dst_count, sheaf_type dst_type, sheaf_op op = SHEAF_REPLACE,
                 sheaf_queue queue = nullptr) {
    check(sheaf_copy(src, src_count, src_type, dst, dst_count, dst_type, op, queue));
}

// Functions that return a struct by value carry the release in which it last grew. So objects that
// were compiled against different releases can be linked together.

// Describes the move that copy() would make. Set its other members as needed.
[[gnu::abi_tag("v0_4")]] inline sheaf_move make_move(const void *src, int64_t src_count,
                                                     sheaf_type src_type, void *dst,
                                                     int64_t dst_count, sheaf_type dst_type,
                                                     sheaf_op op = SHEAF_REPLACE) {
    return {sizeof(sheaf_move), src, src_count, src_type,        0,  nullptr, dst,     dst_count,
            dst_type,           0,   nullptr,   SHEAF_ALL_BYTES, op, 0,       nullptr, 0};
}

template <class Index>
[[gnu::abi_tag("v0_4")]] sheaf_indices make_indices(const Index *values, int64_t bound,
                                                    const Index *count = nullptr) {
    return {sizeof(sheaf_indices), values, count, bound, builtin<Index>(), 0, nullptr, 0};
}

// Consecutive copies from *first, of which *count are in use. One of the two may be null.
template <class Index>
sheaf_indices make_range(const Index *first, int64_t bound, const Index *count = nullptr) {
    return {sizeof(sheaf_indices), nullptr, count, bound, builtin<Index>(), 0, first, 0};
}

inline sheaf_transform make_transform(sheaf_type wire = nullptr, int64_t period = 1,
                                      const double *scale = nullptr,
                                      const double *shift = nullptr) {
    return {sizeof(sheaf_transform), period, scale, shift, wire};
}

inline void run(const sheaf_move &move, sheaf_queue queue = nullptr) {
    check(sheaf_move_run(&move, queue));
}

// BLAS's arguments, for float, double or a std::complex of either.
template <class T>
void gemm(char transa, char transb, int64_t m, int64_t n, int64_t k, std::type_identity_t<T> alpha,
          const T *a, int64_t lda, const T *b, int64_t ldb, std::type_identity_t<T> beta, T *c,
          int64_t ldc, sheaf_queue queue = nullptr) {
    if constexpr (std::is_same_v<T, float>)
        check(sheaf_sgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, queue));
    else if constexpr (std::is_same_v<T, double>)
        check(sheaf_dgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, queue));
    else if constexpr (std::is_same_v<T, std::complex<float>>)
        check(sheaf_cgemm(transa, transb, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc, queue));
    else {
        static_assert(std::is_same_v<T, std::complex<double>>, "sheaf has no GEMM for this");
        check(sheaf_zgemm(transa, transb, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc, queue));
    }
}

// Describes one product, for run(). Set its other members as needed. The result points to alpha and
// beta, so they cannot be temporaries.
template <class T, class Alpha, class Beta>
    requires std::is_same_v<const Alpha, const T> && std::is_same_v<const Beta, const T>
sheaf_gemm make_gemm(int64_t m, int64_t n, int64_t k, Alpha &alpha, const T *a,
                     sheaf_strides a_strides, const T *b, sheaf_strides b_strides, Beta &beta, T *c,
                     sheaf_strides c_strides) {
    return {sizeof(sheaf_gemm),
            builtin<T>(),
            m,
            n,
            k,
            1,
            &alpha,
            &beta,
            a,
            a_strides,
            b,
            b_strides,
            c,
            c_strides,
            0,
            0,
            0,
            nullptr,
            SHEAF_MATH_DEFAULT,
            0};
}

// The same for operands of SHEAF_FLOAT16 or SHEAF_BFLOAT16, whatever C++ type holds them.
template <class Half, class Alpha, class Beta>
    requires(sizeof(Half) == 2)
sheaf_gemm make_gemm(sheaf_type input_type, int64_t m, int64_t n, int64_t k, Alpha &alpha,
                     const Half *a, sheaf_strides a_strides, const Half *b, sheaf_strides b_strides,
                     Beta &beta, float *c, sheaf_strides c_strides) {
    sheaf_gemm gemm = make_gemm<float>(m, n, k, alpha, nullptr, a_strides, nullptr, b_strides, beta,
                                       c, c_strides);
    gemm.input_type = input_type;
    gemm.a = a;
    gemm.b = b;
    return gemm;
}

inline void run(const sheaf_gemm &gemm, sheaf_queue queue = nullptr) {
    check(sheaf_gemm_run(&gemm, queue));
}

class Plan : public detail::Owner<sheaf_plan, sheaf_plan_free> {
public:
    using Owner::Owner;
    static Plan create(List<sheaf_move> moves, sheaf_queue queue = nullptr) {
        return Plan(detail::get<sheaf_plan>(sheaf_plan_create, detail::common_size(moves),
                                            moves.data(), queue));
    }

    void run(sheaf_queue queue = nullptr) const { check(sheaf_plan_run(*this, queue)); }

    // An empty list leaves that side's buffers unchanged.
    void rebind(List<const void *> src, List<void *> dst) const {
        check(sheaf_plan_rebind(*this, detail::size_of_given(src, dst), detail::data_or_null(src),
                                detail::data_or_null(dst)));
    }
    void rebind(List<const void *> src, List<void *> dst, List<const sheaf_indices *> src_indices,
                List<const sheaf_indices *> dst_indices, sheaf_queue queue = nullptr) const {
        check(sheaf_plan_rebind_with(
            *this, detail::size_of_given(src, dst, src_indices, dst_indices),
            detail::data_or_null(src), detail::data_or_null(dst), detail::data_or_null(src_indices),
            detail::data_or_null(dst_indices), queue));
    }
};

inline std::string setting_warnings() {
    return detail::get<const char *>(sheaf_setting_warnings);
}

// Memory from sheaf_alloc. Its elements are not initialised.
template <class T>
class Buffer {
public:
    Buffer(size_t count, sheaf_memory kind, int device = 0)
        : memory_(detail::get<void *>(sheaf_alloc, size_in_bytes(count), kind, device)),
          count_(count) {}

    // `buffer` is a cl_mem that holds `count` elements.
    static Buffer from_opencl_buffer(void *buffer, size_t count) {
        return {detail::get<void *>(sheaf_memory_from_opencl_buffer, buffer), count};
    }

    [[nodiscard]] T *data() const {
        void *const memory = memory_;
        return static_cast<T *>(memory);
    }
    [[nodiscard]] size_t size() const { return count_; }
    [[nodiscard]] T *begin() const { return data(); }
    [[nodiscard]] T *end() const { return data() + count_; }

private:
    Buffer(void *memory, size_t count) : memory_(memory), count_(count) {}

    static int64_t size_in_bytes(size_t count) {
        if (count > INT64_MAX / sizeof(T))
            throw Error(SHEAF_ERR_OVERFLOW, "sheaf::Buffer: the size does not fit 64 bits");
        return static_cast<int64_t>(count * sizeof(T));
    }
    static sheaf_status release(void **pointer) { return sheaf_free(*pointer); }

    detail::Owner<void *, release> memory_;
    size_t count_;
};

// Memory from the library's pool, to which it goes back.
class PoolBlock : public detail::Owner<sheaf_block, sheaf_pool_release> {
public:
    using Owner::Owner;
    PoolBlock(int64_t bytes, sheaf_memory kind, int device = 0)
        : Owner(detail::get<sheaf_block>(sheaf_pool_acquire, bytes, kind, device)) {}
    static PoolBlock shared(int64_t bytes, int device, sheaf_ipc_handle &handle) {
        return PoolBlock(
            detail::get<sheaf_block>(sheaf_pool_acquire_shared, bytes, device, &handle));
    }
    static PoolBlock open(const sheaf_ipc_handle &handle, int device) {
        return PoolBlock(detail::get<sheaf_block>(sheaf_block_open, &handle, device));
    }

    [[nodiscard]] void *data() const {
        return detail::get<void *>(sheaf_block_data, sheaf_block{*this});
    }
};

inline void trim_pool() {
    check(sheaf_pool_trim());
}

} // namespace v1
} // namespace sheaf

#endif

// sheaf_mpi.h for C++20, in the manner of sheaf.hpp.
#ifndef SHEAF_MPI_HPP
#define SHEAF_MPI_HPP

#include <sheaf.hpp>
#include <sheaf_mpi.h>

#include <exception>

namespace sheaf {
inline namespace v1 {

inline Type type_from_mpi(MPI_Datatype datatype) {
    return Type(detail::get<sheaf_type>(sheaf_type_from_mpi_abi, SHEAF_MPI_ABI, &datatype));
}

inline int bind_device(MPI_Comm comm) {
    return detail::get<int>(sheaf_bind_device_abi, SHEAF_MPI_ABI, &comm);
}

[[gnu::abi_tag("v0_4")]] inline sheaf_message make_message(int peer, int tag, const void *buffer,
                                                           int64_t count, sheaf_type type,
                                                           sheaf_op op = SHEAF_REPLACE) {
    return {sizeof(sheaf_message),
            const_cast<void *>(buffer),
            count,
            type,
            nullptr,
            nullptr,
            peer,
            tag,
            op,
            0,
            nullptr,
            0};
}

[[gnu::abi_tag("v0_4")]] inline sheaf_field
make_field(void *buffer, sheaf_type type, const int64_t *sizes, const int64_t *ghosts) {
    return {sizeof(sheaf_field),
            buffer,
            type,
            sizes,
            ghosts,
            nullptr,
            nullptr,
            0,
            0,
            nullptr,
            nullptr,
            nullptr,
            0,
            nullptr};
}

inline sheaf_exchange_options make_exchange_options(int flags,
                                                    sheaf_exchange share_with = nullptr) {
    return {sizeof(sheaf_exchange_options), share_with, flags, 0};
}

// The destructor is collective. While an exception unwinds the stack, it leaks the exchange
// instead, because waiting for the other ranks could keep the handler from calling MPI_Abort.
class Exchange : public detail::Owner<sheaf_exchange, sheaf_exchange_free> {
public:
    using Owner::Owner;
    Exchange(Exchange &&) noexcept = default;
    Exchange &operator=(Exchange &&) noexcept = default;
    ~Exchange() {
        if (std::uncaught_exceptions() > 0)
            abandon();
    }

    static Exchange create(MPI_Comm comm, List<sheaf_message> sends, List<sheaf_message> receives,
                           sheaf_queue queue = nullptr) {
        return Exchange(detail::get<sheaf_exchange>(
            sheaf_exchange_create_abi, SHEAF_MPI_ABI, &comm, detail::common_size(sends),
            sends.data(), detail::common_size(receives), receives.data(), queue));
    }
    static Exchange halo(MPI_Comm comm, List<sheaf_field> fields, sheaf_order order,
                         int flags = SHEAF_HALO_FACES, sheaf_queue queue = nullptr) {
        return Exchange(detail::get<sheaf_exchange>(sheaf_halo_create_abi, SHEAF_MPI_ABI, &comm,
                                                    detail::common_size(fields), fields.data(),
                                                    order, flags, queue));
    }
    static Exchange create(MPI_Comm comm, List<sheaf_message> sends, List<sheaf_message> receives,
                           sheaf_queue queue, const sheaf_exchange_options &options) {
        return Exchange(detail::get<sheaf_exchange>(
            sheaf_exchange_create_with_abi, SHEAF_MPI_ABI, &comm, detail::common_size(sends),
            sends.data(), detail::common_size(receives), receives.data(), &options, queue));
    }
    static Exchange halo(MPI_Comm comm, List<sheaf_field> fields, sheaf_order order, int flags,
                         sheaf_queue queue, const sheaf_exchange_options &options) {
        return Exchange(detail::get<sheaf_exchange>(sheaf_halo_create_with_abi, SHEAF_MPI_ABI,
                                                    &comm, detail::common_size(fields),
                                                    fields.data(), order, flags, &options, queue));
    }

    void start(sheaf_queue queue = nullptr) const { check(sheaf_exchange_start(*this, queue)); }
    void start_and_post(sheaf_queue queue = nullptr) const {
        check(sheaf_exchange_start_and_post(*this, queue));
    }
    void finish(sheaf_queue queue = nullptr) const { check(sheaf_exchange_finish(*this, queue)); }
    [[nodiscard]] bool test(sheaf_queue queue = nullptr) const {
        return detail::get<int>(sheaf_exchange_test, sheaf_exchange{*this}, queue) != 0;
    }
    void run(sheaf_queue queue = nullptr) const {
        start(queue);
        finish(queue);
    }

    void enqueue_start(sheaf_queue queue) const {
        check(sheaf_exchange_enqueue_start(*this, queue));
    }
    void enqueue_finish(sheaf_queue queue) const {
        check(sheaf_exchange_enqueue_finish(*this, queue));
    }
    void enqueue(sheaf_queue queue) const {
        enqueue_start(queue);
        enqueue_finish(queue);
    }

    // An empty list leaves that side's buffers unchanged.
    void rebind(List<const void *> sends, List<void *> receives) const {
        check(sheaf_exchange_rebind(*this, detail::common_size(sends), detail::data_or_null(sends),
                                    detail::common_size(receives), detail::data_or_null(receives)));
    }
    void rebind(List<const void *> sends, List<void *> receives,
                List<const sheaf_indices *> send_indices,
                List<const sheaf_indices *> receive_indices, sheaf_queue queue = nullptr) const {
        check(sheaf_exchange_rebind_with(
            *this, detail::size_of_given(sends, send_indices), detail::data_or_null(sends),
            detail::data_or_null(send_indices), detail::size_of_given(receives, receive_indices),
            detail::data_or_null(receives), detail::data_or_null(receive_indices), queue));
    }
    void resize(List<int64_t> sends, List<int64_t> receives) const {
        check(sheaf_exchange_resize(*this, detail::common_size(sends), detail::data_or_null(sends),
                                    detail::common_size(receives), detail::data_or_null(receives)));
    }

    [[nodiscard]] sheaf_transport transport(int peer) const {
        return detail::get<sheaf_transport>(sheaf_exchange_transport, sheaf_exchange{*this}, peer);
    }

    [[nodiscard]] sheaf_exchange_info info() const {
        sheaf_exchange_info result{};
        result.struct_size = sizeof result;
        check(sheaf_exchange_query(*this, &result));
        return result;
    }
};

// An empty `leaves` means that leaf i is entry i.
inline sheaf_graph make_graph(int64_t root_count, List<int32_t> owners, List<int64_t> roots,
                              List<int64_t> leaves = {}) {
    const int64_t count = detail::common_size(owners, roots);
    return {sizeof(sheaf_graph),
            root_count,
            leaves.empty() ? count : detail::common_size(owners, leaves),
            owners.data(),
            roots.data(),
            detail::data_or_null(leaves)};
}

inline sheaf_ids make_ids(List<int64_t> root_ids, List<int64_t> leaf_ids,
                          List<int64_t> leaves = {}) {
    return {sizeof(sheaf_ids),
            detail::common_size(root_ids),
            root_ids.data(),
            nullptr,
            leaves.empty() ? detail::common_size(leaf_ids) : detail::common_size(leaf_ids, leaves),
            leaf_ids.data(),
            detail::data_or_null(leaves)};
}

inline sheaf_array make_array(const void *roots, const void *leaves, sheaf_type type,
                              sheaf_op op = SHEAF_REPLACE) {
    return {sizeof(sheaf_array),
            const_cast<void *>(roots),
            const_cast<void *>(leaves),
            type,
            nullptr,
            nullptr,
            op,
            0};
}

// A call that is under way. The destructor finishes it and ignores an error, except while an
// exception unwinds the stack.
class [[nodiscard]] Pending {
public:
    Pending() = default;
    explicit Pending(sheaf_request adopted) noexcept : request_(adopted) {}
    Pending(Pending &&other) noexcept : request_(std::exchange(other.request_, nullptr)) {}
    Pending &operator=(Pending &&other) noexcept {
        std::swap(request_, other.request_);
        return *this;
    }
    ~Pending() {
        if (request_ != nullptr && std::uncaught_exceptions() == 0)
            sheaf_request_finish(&request_, nullptr);
    }

    sheaf_envelope finish() { return detail::get<sheaf_envelope>(sheaf_request_finish, &request_); }
    [[nodiscard]] bool test() {
        int done = 0;
        check(sheaf_request_test(&request_, &done, nullptr));
        return done != 0;
    }

private:
    sheaf_request request_ = nullptr;
};

// As with Exchange, the destructor is collective, and leaks the pattern during an exception.
class Pattern : public detail::Owner<sheaf_pattern, sheaf_pattern_free> {
public:
    using Owner::Owner;
    Pattern(Pattern &&) noexcept = default;
    Pattern &operator=(Pattern &&) noexcept = default;
    ~Pattern() {
        if (std::uncaught_exceptions() > 0)
            abandon();
    }

    static Pattern create(MPI_Comm comm, const sheaf_graph &graph, sheaf_queue queue = nullptr) {
        return Pattern(detail::get<sheaf_pattern>(sheaf_pattern_create_abi, SHEAF_MPI_ABI, &comm,
                                                  &graph, queue));
    }
    static Pattern create(MPI_Comm comm, const sheaf_ids &ids, sheaf_queue queue = nullptr) {
        return Pattern(detail::get<sheaf_pattern>(sheaf_pattern_create_from_ids_abi, SHEAF_MPI_ABI,
                                                  &comm, &ids, queue));
    }

    Pending broadcast(sheaf_type type, const void *roots, void *leaves, sheaf_op op = SHEAF_REPLACE,
                      sheaf_queue queue = nullptr) const {
        return Pending(detail::get<sheaf_request>(sheaf_pattern_broadcast, sheaf_pattern{*this},
                                                  type, roots, leaves, op, queue));
    }
    Pending reduce(sheaf_type type, const void *leaves, void *roots, sheaf_op op,
                   sheaf_queue queue = nullptr) const {
        return Pending(detail::get<sheaf_request>(sheaf_pattern_reduce, sheaf_pattern{*this}, type,
                                                  leaves, roots, op, queue));
    }
    Pending start(sheaf_direction direction, List<sheaf_array> arrays,
                  sheaf_queue queue = nullptr) const {
        return Pending(detail::get<sheaf_request>(sheaf_pattern_start, sheaf_pattern{*this},
                                                  direction, detail::common_size(arrays),
                                                  arrays.data(), queue));
    }

    void enqueue_start(sheaf_direction direction, List<sheaf_array> arrays,
                       sheaf_queue queue) const {
        check(sheaf_pattern_enqueue_start(*this, direction, detail::common_size(arrays),
                                          arrays.data(), queue));
    }
    void enqueue_finish(sheaf_queue queue) const {
        check(sheaf_pattern_enqueue_finish(*this, queue));
    }
    void enqueue(sheaf_direction direction, List<sheaf_array> arrays, sheaf_queue queue) const {
        enqueue_start(direction, arrays, queue);
        enqueue_finish(queue);
    }

    void reserve(int64_t entry_bytes, int calls = 0, int flags = 0,
                 sheaf_queue queue = nullptr) const {
        check(sheaf_pattern_reserve(*this, entry_bytes, calls, flags, queue));
    }

    [[nodiscard]] sheaf_pattern_info info() const {
        sheaf_pattern_info result{};
        result.struct_size = sizeof result;
        check(sheaf_pattern_query(*this, &result));
        return result;
    }
};

// As with Exchange, the destructor is collective, and leaks the grid during an exception.
class Grid : public detail::Owner<sheaf_grid, sheaf_grid_free> {
public:
    using Owner::Owner;
    Grid(Grid &&) noexcept = default;
    Grid &operator=(Grid &&) noexcept = default;
    ~Grid() {
        if (std::uncaught_exceptions() > 0)
            abandon();
    }

    static Grid create(MPI_Comm comm, int rows, int columns, char order = 'R') {
        return Grid(detail::get<sheaf_grid>(sheaf_grid_create_abi, SHEAF_MPI_ABI, &comm, rows,
                                            columns, order));
    }

    [[nodiscard]] sheaf_grid_info info() const {
        sheaf_grid_info result{};
        result.struct_size = sizeof result;
        check(sheaf_grid_query(*this, &result));
        return result;
    }

    // This rank's rows and columns of a matrix.
    [[nodiscard]] std::pair<int64_t, int64_t> local_size(const int *desc) const {
        std::pair<int64_t, int64_t> size;
        check(sheaf_grid_local_size(*this, desc, &size.first, &size.second));
        return size;
    }
};

template <class T>
void pgemm(sheaf_grid grid, char transa, char transb, int64_t m, int64_t n, int64_t k,
           std::type_identity_t<T> alpha, const T *a, int64_t ia, int64_t ja, const int *desca,
           const T *b, int64_t ib, int64_t jb, const int *descb, std::type_identity_t<T> beta, T *c,
           int64_t ic, int64_t jc, const int *descc, sheaf_queue queue = nullptr) {
    const auto call = [&](auto function, auto given_alpha, auto given_beta) {
        check(function(grid, transa, transb, m, n, k, given_alpha, a, ia, ja, desca, b, ib, jb,
                       descb, given_beta, c, ic, jc, descc, queue));
    };
    if constexpr (std::is_same_v<T, float>)
        call(sheaf_psgemm, alpha, beta);
    else if constexpr (std::is_same_v<T, double>)
        call(sheaf_pdgemm, alpha, beta);
    else if constexpr (std::is_same_v<T, std::complex<float>>)
        call(sheaf_pcgemm, &alpha, &beta);
    else {
        static_assert(std::is_same_v<T, std::complex<double>>, "sheaf has no GEMM for this");
        call(sheaf_pzgemm, &alpha, &beta);
    }
}

template <class T>
void redistribute(char trans, int64_t m, int64_t n, sheaf_grid grid_a, const T *a, int64_t ia,
                  int64_t ja, const int *desca, sheaf_grid grid_b, T *b, int64_t ib, int64_t jb,
                  const int *descb, sheaf_queue queue = nullptr) {
    check(sheaf_redistribute(builtin<T>(), trans, m, n, grid_a, a, ia, ja, desca, grid_b, b, ib, jb,
                             descb, queue));
}

} // namespace v1
} // namespace sheaf
#endif

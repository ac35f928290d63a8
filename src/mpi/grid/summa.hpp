// A distributed product. One matrix stays in place, and each rank works on its own part of that,
// with panels of the other two: those of A and B are fetched, and those of C added to their
// owners'.
#pragma once

#include "mpi/grid/grid.hpp"
#include "mpi/grid/traffic.hpp"

namespace sheaf::mpi {

// A, B and C, as they are stored.
struct ProductShape {
    Precision precision;
    std::array<Distribution, 3> matrices;
    std::array<bool, 2> transposed, conjugated;
};

struct ProductData {
    std::array<std::byte *, 3> local; // this rank's first elements
    std::complex<double> alpha, beta;
    Math math;
};

const Type &element_of(Precision precision);

// C = beta C, with no messages.
void scale(const ProductShape &shape, const ProductData &data, Run &run);

class Summa final : public Schedule {
public:
    // No size is 0.
    Summa(const ProductShape &shape, int rank, Mode mode);

    Needs measure() override;
    bool narrow() override;
    void complete() override;

    void run(const ProductData &data, Run &run) const;

private:
    using Chunks = std::array<int64_t, 3>; // of m, n and k

    struct SummaOperand {
        std::array<size_t, 2> sides; // which of m, n and k its rows and columns are
        bool moves = true;
        std::optional<Traffic> traffic = std::nullopt;
        int64_t panel_at = 0, panel_leading = 0;

        [[nodiscard]] size_t across() const { return 3 - sides[0] - sides[1]; }
        [[nodiscard]] Pair pick(const Chunks &chunks) const {
            return {chunks[sides[0]], chunks[sides[1]]};
        }
    };

    void keep_in_place(size_t kept, Mode mode);
    [[nodiscard]] double cost(Mode mode) const;
    void partition_for_overlap(Mode mode);
    [[nodiscard]] Chunks chunks_at(int64_t step) const;
    [[nodiscard]] Step exchange_before(int64_t step, const ProductData &data,
                                       std::byte *panels) const;
    [[nodiscard]] Product product_at(int64_t step, const ProductData &data,
                                     std::byte *panels) const;

    ProductShape shape_;
    int rank_;
    std::array<SummaOperand, 3> operands_;
    std::array<Partition, 3> partitions_; // of m, n and k
    size_t kept_ = 0;
    int64_t steps_ = 0;
};

} // namespace sheaf::mpi

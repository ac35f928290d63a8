// Many transfers, prepared for as few launches as their buffers allow.
#pragma once

#include "backend/opencl/move/arguments.hpp"
#include "backend/opencl/move/programs.hpp"
#include "backend/simt/table.hpp"

namespace sheaf::opencl {

class OpenClBatch final : public Batch {
public:
    OpenClBatch(const std::shared_ptr<Context> &context, Transfers transfers,
                const TargetTable &table);

    void run(Stream &stream, Displacements displacements) override;
    [[nodiscard]] bool usable() const override { return !context_.expired(); }

private:
    class Builder;

    // One launch of tiles, and then the sorts that use the same buffers.
    struct Group {
        struct Sort {
            const void *move; // its place in the tables
            simt::Ordering ordering;
            int64_t slots;
        };

        Arguments arguments{Arguments::tables};
        int32_t capacity = 0;
        Kernel *kernel = nullptr;
        int64_t tiles = 0;
        uint64_t tiles_at = 0, jobs_at = 0;
        simt::DeviceTable table{};
        std::vector<Sort> sorts;
    };

    static void run_sort(const Group &group, const Group::Sort &sort, const Arguments::Bound &bound,
                         CommandQueue &queue);

    // A type keeps the batch of its members, and that must not keep the context.
    std::weak_ptr<Context> context_;
    std::list<Group> groups_;
    Owned<cl_mem> tables_;
    simt::PageableNumbers pageable_;
};

} // namespace sheaf::opencl

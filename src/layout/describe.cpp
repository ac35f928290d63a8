#include "layout/describe.hpp"

#include "support/error.hpp"

#include <unordered_map>

namespace sheaf {
namespace {

constexpr int64_t most_blocks_shown = 16;

class Describer {
public:
    std::string text;

    void node(const Node &node, const std::string &indent) {
        if (node.shape == Shape::run) {
            text += concat("run of ", node.size, " bytes\n");
            return;
        }
        // A shared node is spelled out once, or the text could be exponential.
        const auto [label, fresh] = labels_.try_emplace(&node, labels_.size() + 1);
        text += concat('[', label->second, "] ");
        if (!fresh)
            text += "as above\n";
        else if (node.shape == Shape::repeat)
            strip(node.copies(), indent);
        else if (node.shape == Shape::list)
            list(node, indent + "  ");
        else
            sequence(node, indent + "  ");
    }

private:
    void strip(const Strip &copies, const std::string &indent) {
        if (copies.contiguous()) {
            text += concat("run of ", copies.size(), " bytes\n");
            return;
        }
        if (copies.count > 1)
            text += concat("repeat ", copies.count, " times, stride ", copies.stride, '\n', indent,
                           "  ");
        node(*copies.node, copies.count > 1 ? indent + "  " : indent);
    }

    void list(const Node &listed, const std::string &indent) {
        text += concat("list of ", listed.count, " at");
        for (int64_t index = 0; index < std::min(listed.count, most_blocks_shown); ++index)
            text += concat(' ', listed.offsets[index]);
        text += concat(listed.count > most_blocks_shown ? " ...\n" : "\n", indent);
        node(*listed.child, indent);
    }

    void sequence(const Node &blocks, const std::string &indent) {
        text += concat("sequence of ", blocks.count, '\n');
        for (int64_t index = 0; index < std::min(blocks.count, most_blocks_shown); ++index) {
            text += concat(indent, "at ", blocks.offsets[index], ": ");
            strip(blocks.block(index), indent);
        }
        if (blocks.count > most_blocks_shown)
            text += indent + "...\n";
    }

    std::unordered_map<const Node *, size_t> labels_;
};

} // namespace

std::string describe(const Type &type) {
    Describer out;
    out.text = concat("size ", type.size(), ", lb ", type.lb, ", extent ", type.extent,
                      type.sticky ? " (set)" : "");
    for (int number = 1; number < kind_limit; ++number)
        if (const auto kind = static_cast<Kind>(number); (type.signature.kinds & set_of(kind)) != 0)
            out.text += concat(", ", name_of(kind));
    if (!type.data.node)
        return out.text + "\nempty\n";
    out.text += concat("\nat ", type.data.origin, ": ");
    out.node(*type.data.node, "");
    return out.text;
}

} // namespace sheaf

// The shape of a function's control flow: block order, dominators and loops. Each is computed on demand, in
// near-linear time, and kept until a block or an edge changes.
//
// A reference to a result stays readable while a pass edits the graph, and describes the graph as it was: blocks added
// since are outside its tables. Asking again brings it up to date in place.
#pragma once

#include "ir/function.hpp"
#include "support/arena.hpp"

namespace qbecc {

struct BlockOrder {
    static constexpr uint32_t unreachable = UINT32_MAX;
    std::vector<Block> blocks;      ///< the reachable ones, in reverse postorder
    Pool<Block, uint32_t> position; ///< in `blocks`

    bool is_reachable(Block block) const { return position[block] != unreachable; }
};

struct Dominators {
    struct Node {
        Block parent = none<Block>;
        uint32_t depth = 0;
        uint32_t position = 0; ///< in `preorder`
        uint32_t subtree_size = 0;
    };
    Pool<Block, Node> nodes;
    /// The tree in preorder with siblings in reverse postorder, so a block still follows its forward predecessors in
    /// a reducible graph.
    std::vector<Block> preorder;

    Block parent(Block block) const { return nodes[block].parent; }
    /// A block dominates itself. Both must be reachable.
    bool dominates(Block above, Block below) const {
        return nodes[below].position - nodes[above].position < nodes[above].subtree_size;
    }
};

enum class Loop : uint32_t {};

/// The natural loops. A cycle with several entries is not one.
struct Loops {
    struct Info {
        Block header{};
        Loop parent = none<Loop>;
        uint32_t depth = 1;
        Extent blocks; ///< in `nested_order`: the header first, and the blocks of inner loops too
        bool is_innermost = true;
    };
    Pool<Loop, Info> loops;          ///< an inner loop comes before the loop around it
    Pool<Block, Loop> innermost;     ///< `none` outside every loop
    std::vector<Block> nested_order; ///< a reverse postorder, changed so that each loop's blocks are adjacent
    Pool<Block, uint32_t> position;  ///< in `nested_order`
    bool is_reducible = true;

    uint32_t depth(Block block) const { return innermost[block] == none<Loop> ? 0 : loops[innermost[block]].depth; }
    bool contains(Loop loop, Block block) const {
        return position[block] - loops[loop].blocks.start < loops[loop].blocks.count;
    }
    std::span<const Block> blocks_of(Loop loop) const {
        return {nested_order.data() + loops[loop].blocks.start, loops[loop].blocks.count};
    }
};

class Flow {
public:
    /// Starts on another function, or on one that was overwritten as a whole.
    void attach(const Function& function);
    const BlockOrder& order();
    const Dominators& dominators();
    const Loops& loops();

private:
    enum Part : uint8_t { OrderPart = 1, DominatorsPart = 2, LoopsPart = 4 };
    /// Whether `part` must be computed; it counts as fresh from then on.
    bool claim(Part part);
    void compute_order();
    void compute_dominators();
    void compute_loops();

    const Function* function_ = nullptr;
    uint32_t version_ = 0;
    uint8_t fresh_parts_ = 0;
    Arena scratch_;
    BlockOrder order_;
    Dominators dominators_;
    Loops loops_;
};

/// Removes the blocks that the entry does not reach. Returns whether there were any.
bool remove_unreachable_blocks(Function& function, Flow& flow);

} // namespace qbecc

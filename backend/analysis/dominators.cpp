// Dominators. Along the reverse postorder, a block's parent is the common ancestor of its earlier predecessors. Each
// node has a skew-binary jump pointer (Myers, 1983), which finds that ancestor in logarithmic time.
//
// That is the whole answer for a reducible graph. If some back edge contradicts it, a second round also counts each
// block's semidominator (Lengauer and Tarjan, 1979) as a predecessor, which stands for all the paths that come back.
#include "analysis/flow.hpp"

namespace qbecc {
namespace {

/// A tree over positions in the reverse postorder, where an ancestor always has the smaller number.
class AncestorTree {
public:
    AncestorTree(Arena& scratch, uint32_t size) : nodes_(scratch, size) { nodes_.resize(size); }

    uint32_t parent(uint32_t node) const { return nodes_[node].parent; }
    uint32_t depth(uint32_t node) const { return nodes_[node].depth; }
    void attach(uint32_t node, uint32_t parent) {
        const Node& above = nodes_[parent];
        const Node& far = nodes_[above.jump];
        bool joins_equal_jumps = above.depth - far.depth == far.depth - nodes_[far.jump].depth;
        nodes_[node] = {parent, joins_equal_jumps ? far.jump : parent, above.depth + 1};
    }
    uint32_t common_ancestor(uint32_t one, uint32_t other) const {
        if (depth(one) < depth(other)) std::swap(one, other);
        while (depth(one) > depth(other))
            one = depth(nodes_[one].jump) >= depth(other) ? nodes_[one].jump : parent(one);
        while (one != other) {
            bool may_jump = nodes_[one].jump != nodes_[other].jump;
            one = may_jump ? nodes_[one].jump : parent(one);
            other = may_jump ? nodes_[other].jump : parent(other);
        }
        return one;
    }

private:
    struct Node {
        uint32_t parent = 0;
        uint32_t jump = 0;
        uint32_t depth = 0;
    };
    List<Node> nodes_;
};

/// The semidominator of each reachable block. Both are positions in the reverse postorder.
List<uint32_t> semidominators(const Function& function, const BlockOrder& order, Arena& scratch) {
    struct Node {
        Block block;
        uint32_t parent; ///< in the search; shortened once the node is done
        uint32_t lowest; ///< the least semidominator from here up to that parent
        uint32_t successors_left;
    };
    // The same search as made the order, now numbering the blocks as it enters them.
    List<Node> nodes(scratch);
    Table<Block, uint32_t> numbers(scratch, function.block_count(), BlockOrder::unreachable);
    auto enter = [&](Block block, uint32_t parent) {
        numbers[block] = nodes.size();
        nodes.push({block, parent, nodes.size(), static_cast<uint32_t>(function.successors(block).size())});
        return numbers[block];
    };
    for (uint32_t at = enter(Function::entry, BlockOrder::unreachable); at != BlockOrder::unreachable;) {
        if (nodes[at].successors_left == 0) {
            at = nodes[at].parent;
        } else if (Block next = function.successor(nodes[at].block, --nodes[at].successors_left);
                   numbers[next] == BlockOrder::unreachable) {
            at = enter(next, at);
        }
    }

    List<uint32_t> result(scratch);
    result.resize(nodes.size());
    List<uint32_t> path(scratch);
    for (uint32_t number = nodes.size(); number-- > 1;) {
        Node& node = nodes[number];
        for (Edge edge : function.predecessors(node.block)) {
            uint32_t from = numbers[edge.block];
            if (from == BlockOrder::unreachable) continue;
            for (uint32_t at = from; at > number && nodes[at].parent > number; at = nodes[at].parent) path.push(at);
            while (!path.empty()) {
                Node& below = nodes[path.pop()];
                below.lowest = std::min(below.lowest, nodes[below.parent].lowest);
                below.parent = nodes[below.parent].parent;
            }
            node.lowest = std::min(node.lowest, nodes[from].lowest);
        }
        result[order.position[node.block]] = order.position[nodes[node.lowest].block];
    }
    return result;
}

} // namespace

void Flow::compute_dominators() {
    const Function& function = *function_;
    auto count = static_cast<uint32_t>(order_.blocks.size());
    scratch_.reset();
    struct BackEdge {
        uint32_t from;
        uint32_t to;
    };
    List<BackEdge> back_edges(scratch_);
    AncestorTree tree(scratch_, count);
    auto build_tree = [&](const uint32_t* extra_predecessors) {
        for (uint32_t node = 1; node < count; ++node) {
            uint32_t parent = extra_predecessors != nullptr ? extra_predecessors[node] : BlockOrder::unreachable;
            for (Edge edge : function.predecessors(order_.blocks[node])) {
                uint32_t from = order_.position[edge.block];
                if (from < node)
                    parent = parent == BlockOrder::unreachable ? from : tree.common_ancestor(parent, from);
                else if (from != BlockOrder::unreachable)
                    back_edges.push({from, node});
            }
            tree.attach(node, parent);
        }
    };
    build_tree(nullptr);
    auto contradicts = [&](BackEdge edge) {
        return tree.common_ancestor(tree.parent(edge.to), edge.from) != tree.parent(edge.to);
    };
    if (std::ranges::any_of(back_edges, contradicts)) build_tree(semidominators(function, order_, scratch_).data());

    auto& nodes = dominators_.nodes;
    nodes.assign(function.block_count(), {});
    for (uint32_t node = count; node-- > 0;) {
        Dominators::Node& entry = nodes[order_.blocks[node]];
        entry.depth = tree.depth(node);
        ++entry.subtree_size;
        if (node == 0) break;
        entry.parent = order_.blocks[tree.parent(node)];
        nodes[entry.parent].subtree_size += entry.subtree_size;
    }
    auto* next_free = scratch_.allocate<uint32_t>(count);
    dominators_.preorder.resize(count);
    for (uint32_t node = 0; node < count; ++node) {
        Dominators::Node& entry = nodes[order_.blocks[node]];
        if (node != 0) {
            entry.position = next_free[tree.parent(node)];
            next_free[tree.parent(node)] += entry.subtree_size;
        }
        next_free[node] = entry.position + 1;
        dominators_.preorder[entry.position] = order_.blocks[node];
    }
}

} // namespace qbecc

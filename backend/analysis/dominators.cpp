// Dominators, by the iteration of Cooper, Harvey and Kennedy over the reverse postorder.
//
// A reducible graph needs one round, because its back edges cannot change the answer. The walk towards a common
// ancestor is what can make this method quadratic, so each node also has a skew-binary jump pointer (Myers, 1983),
// which finds the ancestor in logarithmic time.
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
    List<uint32_t> bound(scratch_, count); // an ancestor that a back edge showed to be needed
    bound.resize(count, BlockOrder::unreachable);

    for (bool changed = true; changed;) {
        back_edges.clear();
        for (uint32_t node = 1; node < count; ++node) {
            uint32_t parent = bound[node];
            for (Edge edge : function.predecessors(order_.blocks[node])) {
                uint32_t from = order_.position[edge.block];
                if (from == BlockOrder::unreachable) continue;
                if (from >= node)
                    back_edges.push({from, node});
                else
                    parent = parent == BlockOrder::unreachable ? from : tree.common_ancestor(parent, from);
            }
            tree.attach(node, parent);
        }
        changed = false;
        for (auto [from, to] : back_edges) {
            uint32_t parent = tree.common_ancestor(std::min(tree.parent(to), bound[to]), from);
            if (parent >= tree.parent(to)) continue;
            bound[to] = parent;
            changed = true;
        }
    }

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
    List<uint32_t>& next_free = bound;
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

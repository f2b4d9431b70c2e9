// Dominators of random graphs, most of them irreducible, beside the definition.
#include "analysis/flow.hpp"

#include <gtest/gtest.h>

#include <random>

namespace qbecc {
namespace {

std::vector<bool> reached_without(const Function& function, Block avoided) {
    std::vector<bool> is_reached(function.block_count());
    std::vector<Block> pending{Function::entry};
    while (!pending.empty()) {
        Block block = pending.back();
        pending.pop_back();
        if (block == avoided || is_reached[raw(block)]) continue;
        is_reached[raw(block)] = true;
        for (Edge edge : function.successors(block)) pending.push_back(edge.block);
    }
    return is_reached;
}

TEST(Flow, ABlockDominatesWhatCannotBeReachedWithoutIt) {
    std::mt19937 random(1);
    for (unsigned round = 0; round < 500; ++round) {
        Function function;
        uint32_t count = 2 + random() % 24;
        for (uint32_t i = 0; i < count; ++i)
            function.append(function.add_block(), Inst::make(Op::Halt, Type::None), {});
        for (Block block : function.blocks())
            for (auto left = 1 + random() % 2; left > 0; --left)
                function.add_edge(block, static_cast<Block>(1 + random() % (count - 1)));
        Flow flow;
        flow.attach(function);
        for (Block above : flow.order().blocks) {
            std::vector<bool> is_reached = reached_without(function, above);
            for (Block below : flow.order().blocks)
                ASSERT_EQ(flow.dominators().dominates(above, below), !is_reached[raw(below)]) << "round " << round;
        }
    }
}

} // namespace
} // namespace qbecc

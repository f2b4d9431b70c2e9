// Random expressions are built through the folder and, beside it, evaluated as written.
#include <gtest/gtest.h>

#include <random>

#include "opt/values/folder.hpp"

namespace qbecc {
namespace {

constexpr size_t sample_count = 12;
using Samples = std::array<uint64_t, sample_count>;

class Expressions {
public:
    explicit Expressions(unsigned seed) : random_(seed), folder_(function_, target_) {
        Block block = function_.add_block();
        for (uint32_t number = 0; number < 4; ++number) {
            Type type = number % 2 == 0 ? Type::Word : Type::Long;
            Term term{function_.append(block, Inst::numbered(Op::Parameter, type, number), {}), {}};
            for (uint64_t& sample : term.samples) sample = interesting_bits() & mask_of(type);
            terms_.push_back(term);
        }
        folder_.move_before(function_.append(block, Inst::make(Op::Halt, Type::None), {}));
    }

    /// Adds one operation on earlier ones, and checks its value and all that is claimed about it.
    void grow() {
        Inst inst = random_operation();
        std::array<Term, 3> operands{};
        for (unsigned i = 0; i < info(inst.op).operand_count; ++i) {
            operands[i] = random_term(operand_type(inst, i, operands[0]), i == 1);
            inst.args[i] = operands[i].value;
        }
        Operation operation{inst.op, inst.type, function_.type_of(inst.args[0]), inst.detail};
        Term term{};
        for (size_t i = 0; i < sample_count; ++i) {
            if (!is_defined(operation, operands[0].samples[i], operands[1].samples[i])) return;
            term.samples[i] =
                evaluate(operation, operands[0].samples[i], operands[1].samples[i], operands[2].samples[i]);
        }
        term.value = folder_.make(inst);
        ASSERT_EQ(function_.type_of(term.value), inst.type);
        ASSERT_EQ(computed(term.value), term.samples) << info(inst.op).name;
        Range range = range_of(function_, term.value);
        for (uint64_t sample : term.samples) {
            int64_t number = as_signed(inst.type, sample);
            ASSERT_EQ(sample & ~possible_bits(function_, term.value), 0U) << info(inst.op).name;
            ASSERT_TRUE(range.low <= number && number <= range.high) << info(inst.op).name;
        }
        terms_.push_back(term);
    }

private:
    struct Term {
        Value value;
        Samples samples;
    };

    unsigned below(size_t bound) { return random_() % bound; }
    Type random_type() { return below(2) == 0 ? Type::Word : Type::Long; }

    uint64_t interesting_bits() {
        unsigned count = below(2) == 0 ? 8 * below(9) : below(65);
        switch (below(7)) {
        case 0: return below(3);
        case 1: return count;
        case 2: return low_mask(count);
        case 3: return ~low_mask(count);
        case 4: return low_mask(count) + 1;
        case 5: return low_mask(count) >> 1;
        default: return random_() & low_mask(count);
        }
    }

    Inst random_operation() {
        auto op = static_cast<Op>(raw(Op::Add) + below(raw(Op::Truncate) - raw(Op::Add) + 1));
        if (below(4) == 0) op = below(2) == 0 ? Op::Extend : Op::Compare;
        Type type = op == Op::Compare || op == Op::Truncate ? Type::Word : random_type();
        Inst inst = Inst::make(op, type);
        if (op == Op::Compare) inst.detail = below(raw(Condition::FloatEqual));
        if (op == Op::Extend) inst.detail = 1 + below(type == Type::Long ? 6 : 4);
        return inst;
    }

    Type operand_type(const Inst& inst, unsigned position, const Term& first) {
        if (inst.op == Op::Compare) return position == 0 ? random_type() : function_.type_of(first.value);
        if (inst.op == Op::Truncate) return Type::Long;
        bool is_word = inst.op == Op::Extend || (position == 0 ? inst.op == Op::Select : is_shift(inst.op));
        return is_word ? Type::Word : inst.type;
    }

    /// Recent terms are likelier, so that rules see operands that other rules have made.
    Term random_term(Type type, bool favours_constants) {
        while (below(favours_constants ? 3 : 16) != 0) {
            const Term& term = terms_[terms_.size() - 1 - below(below(3) == 0 ? terms_.size() : 3)];
            if (function_.type_of(term.value) == type && !function_.is_constant(term.value)) return term;
        }
        Term constant{function_.constant(type, interesting_bits()), {}};
        constant.samples.fill(function_[constant.value].bits());
        return constant;
    }

    /// Runs the instructions that the folder has made so far.
    Samples computed(Value wanted) {
        while (results_.size() < function_.value_count()) {
            const Inst& inst = function_[static_cast<Value>(results_.size())];
            Samples samples{};
            for (size_t i = 0; i < sample_count; ++i) {
                auto operand = [&](unsigned position) { return results_[raw(inst.args[position])][i]; };
                if (inst.op == Op::Parameter)
                    samples[i] = terms_[inst.number()].samples[i];
                else if (inst.op == Op::Constant)
                    samples[i] = inst.bits();
                else if (inst.op != Op::Halt)
                    samples[i] = evaluate({inst.op, inst.type, function_.type_of(inst.args[0]), inst.detail},
                                          operand(0), operand(1), operand(2));
            }
            results_.push_back(samples);
        }
        return results_[raw(wanted)];
    }

    std::mt19937_64 random_;
    TargetTraits target_{.has_rotate = true};
    Function function_;
    Folder folder_;
    std::vector<Term> terms_;
    std::vector<Samples> results_;
};

TEST(Folder, KeepsTheValueOfRandomExpressions) {
    for (unsigned seed = 0; seed < 10000; ++seed) {
        Expressions expressions(seed);
        for (int step = 0; step < 24; ++step) ASSERT_NO_FATAL_FAILURE(expressions.grow()) << "seed " << seed;
    }
}

TEST(Ranges, NarrowingKeepsEveryValueThatSatisfiesTheComparison) {
    std::vector<Range> ranges;
    for (int64_t low = -3; low <= 3; ++low)
        for (int64_t high = low; high <= 3; ++high) ranges.push_back({low, high});
    for (uint32_t number = 0; number < raw(Condition::FloatEqual); ++number) {
        auto condition = static_cast<Condition>(number);
        for (Range left : ranges) {
            for (Range right : ranges) {
                Range kept = narrowed(left, condition, right);
                for (int64_t one = left.low; one <= left.high; ++one)
                    for (int64_t other = right.low; other <= right.high; ++other)
                        ASSERT_TRUE(!holds(condition, Type::Long, one, other) || (kept.low <= one && one <= kept.high));
            }
        }
    }
    EXPECT_EQ(decide(Condition::Below, {0, 9}, {10, 10}), true);
    EXPECT_EQ(decide(Condition::Below, {-1, 9}, {10, 10}), std::nullopt);
}

} // namespace
} // namespace qbecc

// How integers move from turn to turn of one loop.
//
// Sums and products of counters and invariants move in even steps, however they wrap. The extension of such a word does
// so only while the word does not wrap. Where ranges cannot prove that, a test before the loop can, and the motion is
// said to be *guarded*.
#pragma once

#include "analysis/ranges.hpp"
#include "opt/loops/loop_shape.hpp"
#include "opt/values/folder.hpp"

namespace qbecc {

/// In turn k, counted from zero, the value is `base + offset + k * step`. Both values exist before the loop.
struct Motion {
    Value base;
    Value step;
    int64_t offset = 0;
    uint8_t work = 0; ///< the instructions that compute it in each turn
    bool is_guarded = false;
};

/// Builds in a loop's preheader, and gives equal expressions one value, so that motions can be compared.
class PreheaderFolder final : public Folder {
public:
    PreheaderFolder(Function& function, PassContext& context)
        : Folder(function, context.target), made_(context.scratch) {}
    void open(Block preheader);

private:
    Value place(Inst inst) override;
    List<Value> made_;
};

class Motions {
public:
    Motions(Function& function, PassContext& context);

    /// Moves on to a simple loop with a preheader, and finds the motions of its counters.
    void open(const LoopShape& loop, bool may_guard);
    /// Learns from a load or store that runs in every turn of a loop without calls. It comes before the visits.
    void learn_from(Value access);
    /// Finds the motion of an instruction of the loop, after those of its operands.
    bool visit(Value value);
    /// Null unless the value is in the loop and moves evenly. The pointer lasts until the next visit.
    const Motion* of(Value value) const;

    const std::optional<ExitTest>& exit_test() const { return exit_; }
    /// Notes the range of a value that is about to be computed in another way.
    void keep_range(Value value) { ranges_.set(value, ranges_.at(value, loop_->header)); }
    /// A word that is nonzero if every guarded motion holds in every turn.
    Value build_guard();
    /// How often the latch goes back, as a long below 2^32, if that is known exactly. The guard may be needed for it.
    Value exact_repeats(bool is_guarded);

    /// A number of times that the latch is sure to go back, if `condition` is nonzero. `none` if there is no telling.
    struct SureRepeats {
        Value count = none<Value>;
        Value condition = none<Value>;
    };
    SureRepeats sure_repeats();
    /// The same for the turns that the loop is sure to run.
    SureRepeats sure_turns();
    /// The same for the turns, from the first on, in which a moving value stands in a relation to an invariant.
    SureRepeats sure_passes(const Motion& motion, Condition relation, Value limit);

    PreheaderFolder build;

private:
    /// A guarded extension's operand, at each offset from `lowest` to `highest`, must fit its width.
    struct Demand {
        Value base;
        Value step;
        Width width;
        int64_t lowest;
        int64_t highest;
    };

    /// An extension with which each turn indexes a slot or datum. It cannot wrap, or it would leave the object.
    struct Confinement {
        Value extension;
        bool is_from_start; ///< of the object, so that it is small too
    };

    void record(Value value, Motion motion);
    std::optional<Motion> of_operand(Value value);
    std::optional<Motion> derive(Value value);
    Motion sum(Op op, const Motion& left, const Motion& right);
    Motion product(Motion moving, Value factor);
    std::optional<Motion> extended(Value extension, Motion motion);
    std::optional<Motion> proven(Value extension, Motion motion);
    bool is_small_object(Value address) const;
    std::optional<Motion> demanded(Motion motion, Width width);
    bool heads_for_bound() const;
    bool is_countable() const;
    Value bound();
    Value test_on_entry(Condition relation, Value left, Value right);
    Value distance(Value from, Value to);
    bool is_counted_exactly();
    Value repeats();
    Value wide(Value word, Width width = Width::Signed32) { return build.extend(Type::Long, width, word); }

    Function& function_;
    PassContext& context_;
    Ranges ranges_;
    Table<Value, uint32_t> positions_; ///< in `motions_`
    List<Motion> motions_;
    List<Demand> demands_;
    List<Confinement> confinements_;
    // The current loop.
    const LoopShape* loop_ = nullptr;
    std::optional<ExitTest> exit_;
    uint32_t first_motion_ = 1;
    bool may_guard_ = false;
};

} // namespace qbecc

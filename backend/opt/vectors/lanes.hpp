// Computes a loop's values for several turns at once, a turn to a lane.
//
// All lanes in a loop have one size, which need not be that of a value's type. A narrower lane holds the value's low
// bits. Sums, products and logic need no more, which is what lets a front end's arithmetic on bytes, done in words, run
// sixteen at a time. Anything that reads a whole value needs its range to fit the lane. A wider lane holds anything
// above the value.
#pragma once

#include "opt/vectors/reductions.hpp"
#include "opt/vectors/streams.hpp"
#include "opt/vectors/vector_builder.hpp"

namespace qbecc {

class Lanes {
public:
    Lanes(Function& function, const LoopShape& loop, Motions& motions, const Streams& streams, VectorBuilder& build,
          unsigned lane_size, Block body, Arena& scratch);

    unsigned count() const { return vector_size / size_of(lane_); }
    /// A long phi: how far the streams of the smallest elements have moved, in bytes.
    Value position() const { return position_; }
    /// How far that is for each turn of the original loop.
    int64_t position_step() const { return streams_.descends() ? -int64_t{smallest_} : smallest_; }

    /// Builds the loop's body, apart from the step of the position, and gives each reduction its lanes.
    void build(std::span<Reduction> reductions);
    /// After the loop: what a reduction has gathered, as the value of its `next`. `scalars` builds in that block.
    Value result_of(const Reduction& reduction, Folder& scalars);

private:
    /// How a lane may be read to get a whole value: a set of these.
    enum Reading : uint8_t { Signed = 1, Unsigned = 2 };
    struct Known {
        Value scalar;
        Value lanes;
    };
    struct Step {
        Value phi;
        Value amount;
    };

    Lane lane_for(Type type);
    Value start_of(const Reduction& reduction) const;
    Value add_phi(Value start);
    void set_next(Value phi, Value next);
    Value add_access(Op op, const Stream& stream, Value stored = {});
    Value loaded(Value load);
    void store(const Stream& stream);

    Value of(Value value);
    Value repeated(Value scalar);
    Value counted(const Motion& motion);
    Value compute(Value value);
    Value sum(const Inst& inst);
    Value product(const Inst& inst);
    Value shifted(const Inst& inst);
    Value converted(const Inst& inst);
    Value chosen(Value select);

    unsigned readings_of(Value value, unsigned wanted) const;
    Value whole(Value value, unsigned readings);
    Value extended(Value value, Width width);
    Mask mask_of(Value condition);

    Function& function_;
    const LoopShape& loop_;
    Motions& motions_;
    const Streams& streams_;
    VectorBuilder& build_;
    Lane lane_;
    Block body_;
    unsigned smallest_ = vector_size;
    Value position_;
    List<Known> known_;
    List<Known> loads_; ///< as they lie in memory
    List<Step> steps_;  ///< taken last, so that each counter keeps one register
};

} // namespace qbecc

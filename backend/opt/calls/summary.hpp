// What a caller knows about a callee: from its optimised body, or from its name if the C library defines it.
#pragma once

#include <memory>

#include "opt/context.hpp"

namespace qbecc {

/// What a call may do, beyond reading its aggregate arguments and writing its result buffer. The default is anything.
struct Effects {
    static constexpr uint32_t tracked_arguments = 32;

    bool reads = true;  ///< memory that the caller can see
    bool writes = true; ///< likewise
    /// It must run even if its result is unused: it may write, trap on purpose or never end.
    bool is_required = true;
    bool may_return = true;
    bool returns_first_argument = false;
    /// One bit for each argument whose value the callee may keep, or return in any other way.
    uint32_t captured = UINT32_MAX;

    bool captures(uint32_t argument) const { return argument >= tracked_arguments || (captured >> argument & 1) != 0; }
};

struct FunctionSummary {
    Effects effects;
    std::vector<AbiType> parameters{};
    AbiType result{};
    uint32_t named_count = Signature::not_variadic;

    std::unique_ptr<Function> body{}; ///< null unless a caller may inline it
    uint32_t size = 0;                ///< about as many machine instructions
    uint64_t frame_size = 0;          ///< of the slots and aggregates that would stay in memory once inlined
    /// One bit for each parameter that decides a branch or a divisor: a constant there saves work.
    uint32_t deciding_parameters = 0;
    uint32_t called_parameters = 0; ///< likewise for those that it calls, or that a callee does
    uint32_t moved_parameters = 0;  ///< and for those that a long result is computed from, as a stack pointer is
    bool is_accessor = false;       ///< its only work is one load or store, which is how front ends spell `volatile`
    bool is_only_called_once = false;
    bool has_loop = false;
    bool has_call = false;
    bool may_recurse = false; ///< it leads to an indirect call, or to a function that is not finished yet

    /// Whether the types at a call are those of the definition.
    bool fits(const Function& caller, Value call) const;
};

/// Null unless the callee is known and the call's types are those of its definition.
const FunctionSummary* summary_of_callee(const Function& function, Value call, const PassContext& context);

/// Whether a call may lead back to its caller within this module.
bool may_recurse(const Function& function, Value call, const PassContext& context);

/// Whether any caller could want the body of a function of this size.
bool may_be_inlined(const Function& function, const FunctionSummary& summary, const Options& options);

Effects effects_of(const Function& function, Value call, const PassContext& context);

/// The name that a call names, if the module does not define it. Otherwise empty.
std::string_view external_callee(const Function& function, Value call, const Module& module);

} // namespace qbecc

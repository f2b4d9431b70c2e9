// What the schedule asks of a target.
#pragma once

#include <memory>

#include "ir/debug_lines.hpp"
#include "opt/context.hpp"

namespace qbecc {

/// Turns optimised functions into text. There is one for each thread.
class FunctionGenerator {
public:
    virtual ~FunctionGenerator() = default;
    /// Appends the function, which it may change at will. The text does not depend on what came before it.
    virtual void generate(Function& function, PassContext& context, Text& out) = 0;
};

/// Writes one module: `begin`, then its data and functions in any order, then `finish`.
class ModuleGenerator {
public:
    virtual ~ModuleGenerator() = default;
    virtual void begin(Text& out) = 0;
    virtual void generate(const Data& datum, Text& out) = 0;
    virtual std::unique_ptr<FunctionGenerator> make_function_generator() = 0;
    virtual void finish(Text& out) = 0;
};

struct Target {
    std::string_view triple;
    std::string_view name; ///< for `-t`
    TargetTraits traits;
    /// `lines` is null unless line information is wanted.
    std::unique_ptr<ModuleGenerator> (*make_generator)(const Module&, const Options&, const DebugLines* lines);
};

} // namespace qbecc

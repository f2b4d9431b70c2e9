// Takes a scanned program through the optimiser and a generator, on several threads.
#pragma once

#include "codegen/generator.hpp"
#include "parse/program.hpp"
#include "schedule/observer.hpp"

namespace qbecc {

struct Job {
    const Program& program;
    const Options& options;
    const TargetTraits& target;
    ModuleGenerator& generator;
    const Sink& output;
    Observer& observer;
};

enum class Outcome {
    Finished,     ///< though a generator may have refused something
    InvalidInput, ///< a function does not parse; `check_functions` says why
    OutputRefused,
};

/// Generators' refusals go to `problems`. Any other exception on any thread stops the work, and comes out here.
Outcome run_schedule(const Job& job, Problems& problems);

} // namespace qbecc

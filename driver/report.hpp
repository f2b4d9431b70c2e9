// Diagnostics on their way to standard error. They are gathered, so that a run gives one JSON array.
#pragma once

#include "command_line/invocation.hpp"

namespace qbecc::driver {

class Report {
public:
    explicit Report(const Invocation& invocation) : invocation_(invocation) {}

    void add(std::vector<Diagnostic> diagnostics);
    void flush();
    bool uses_colour() const;

private:
    const Invocation& invocation_;
    std::vector<Diagnostic> pending_;
};

/// Within a `catch`.
Diagnostic describe_current_exception();

} // namespace qbecc::driver

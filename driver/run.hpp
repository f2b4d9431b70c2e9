// Carrying out a plan, or interpreting. Both give the driver's exit status.
#pragma once

#include "plan.hpp"
#include "report.hpp"

namespace qbecc::driver {

int run_plan(const Plan& plan, const Invocation& invocation, Report& report);

int interpret(const Invocation& invocation, Report& report);

} // namespace qbecc::driver

// Threads for work that lasts only milliseconds.
#pragma once

#include <functional>
#include <thread>

namespace qbecc {

/// Starts a thread on another processor than the caller's. Linux may queue a new thread behind its creator, and move it
/// to an idle processor only after the work is over.
std::jthread start_elsewhere(std::function<void()> work);

} // namespace qbecc

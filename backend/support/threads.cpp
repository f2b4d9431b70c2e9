#include "support/threads.hpp"

#include <pthread.h>
#include <sched.h>

namespace qbecc {

// Whichever of the two threads runs first moves the new one, which is then free to go anywhere again.
std::jthread start_elsewhere(std::function<void()> work) {
#ifdef __linux__
    cpu_set_t allowed;
    int home = sched_getcpu();
    if (home < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::jthread(std::move(work));
    auto move = [allowed, home](pthread_t thread) {
        cpu_set_t others = allowed;
        CPU_CLR(home, &others);
        if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
            pthread_setaffinity_np(thread, sizeof allowed, &allowed);
    };
    std::jthread thread([move, home, work = std::move(work)] {
        if (sched_getcpu() == home) move(pthread_self());
        work();
    });
    move(thread.native_handle());
    return thread;
#else
    return std::jthread(std::move(work));
#endif
}

} // namespace qbecc

/* Stops after every instruction of frames.ssa, and has Windows unwind from there to main. */
#include <stdio.h>
#include <string.h>
#include <windows.h>

enum { trap_flag = 0x100, deepest = 20, fewest_steps = 150 };

void descend(void);
void bottom(void) {}

static CONTEXT at_entry;
static DWORD64 return_address;
static int steps;

static void unwind(CONTEXT* context) {
    DWORD64 base = 0;
    DWORD64 frame = 0;
    void* handler_data = NULL;
    RUNTIME_FUNCTION* function = RtlLookupFunctionEntry(context->Rip, &base, NULL);
    if (function) {
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context->Rip, function, context, &handler_data, &frame, NULL);
    } else {
        context->Rip = *(DWORD64*)context->Rsp;
        context->Rsp += 8;
    }
}

static int is_back_in_main(const CONTEXT* context) {
    return context->Rip == return_address && context->Rsp == at_entry.Rsp + 8 && context->Rbx == at_entry.Rbx &&
           memcmp(&context->Rbp, &at_entry.Rbp, 3 * sizeof(DWORD64)) == 0 &&
           memcmp(&context->R12, &at_entry.R12, 4 * sizeof(DWORD64)) == 0 &&
           memcmp(&context->Xmm6, &at_entry.Xmm6, 10 * sizeof(M128A)) == 0;
}

static LONG CALLBACK step(EXCEPTION_POINTERS* exception) {
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP) return EXCEPTION_CONTINUE_SEARCH;
    CONTEXT context = *exception->ContextRecord;
    if (context.Rip == return_address) return EXCEPTION_CONTINUE_EXECUTION;
    exception->ContextRecord->EFlags |= trap_flag;
    if (context.Rip == (DWORD64)descend) {
        at_entry = context;
        return_address = *(DWORD64*)context.Rsp;
    }
    if (!return_address) return EXCEPTION_CONTINUE_EXECUTION;
    ++steps;
    for (int depth = 0; depth < deepest && context.Rsp <= at_entry.Rsp; ++depth) unwind(&context);
    if (!is_back_in_main(&context)) printf("lost at descend%+lld\n", exception->ContextRecord->Rip - (DWORD64)descend);
    return EXCEPTION_CONTINUE_EXECUTION;
}

int main(void) {
    AddVectoredExceptionHandler(1, step);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | trap_flag);
    descend();
    return steps < fewest_steps;
}

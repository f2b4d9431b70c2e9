/* Follows the frame pointers up through frames.ssa, as a profiler does, and prints how many frames lie between. */
void descend(void);
int putchar(int);

/* Where the caller's frame pointer is kept, in words from this one. */
#if defined __riscv || defined __loongarch__
enum { link = -2 };
#else
enum { link = 0 };
#endif

static void** top;

void bottom(void) {
    int count = 0;
    for (void** frame = ((void***)__builtin_frame_address(0))[link]; frame != top; frame = frame[link]) ++count;
    putchar('0' + count);
}

int main(void) {
    top = __builtin_frame_address(0);
    descend();
    return 0;
}

/* Entry and system calls for Linux on AArch64. */
	.text

	.globl _start
_start:
	mov x29, xzr
	mov x30, xzr
	mov x0, sp
	bl __linux_enter

/* (block, size, alignment). The thread pointer lies 16 bytes before the block, rounded up to its alignment. */
	.globl __linux_set_thread_data
__linux_set_thread_data:
	add x3, x2, 15
	neg x2, x2
	and x3, x3, x2
	sub x0, x0, x3
	msr tpidr_el0, x0
	ret

/* The body of each function in calls.s. */
.macro system_call x86_64, generic
	mov x8, \generic
	svc 0
	ret
.endm

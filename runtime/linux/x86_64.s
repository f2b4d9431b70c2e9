/* Entry and system calls for Linux on x86-64. */
	.text

	.globl _start
_start:
	xorl %ebp, %ebp
	movq %rsp, %rdi
	call __linux_enter

/* (block, size, alignment). The thread pointer is the end of the block, and points to itself. */
	.globl __linux_set_thread_data
__linux_set_thread_data:
	addq %rdi, %rsi
	movq %rsi, (%rsi)
	movl $0x1002, %edi /* ARCH_SET_FS */
	movl $158, %eax /* arch_prctl */
	syscall
	ret

/* The body of each function in calls.s. */
.macro system_call x86_64, generic
	movq %rcx, %r10
	movl $\x86_64, %eax
	syscall
	ret
.endm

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

.macro linux_call name, number
	.globl __linux_\name
__linux_\name:
	movq %rcx, %r10
	movl $\number, %eax
	syscall
	ret
.endm

	linux_call read, 0
	linux_call write, 1
	linux_call ioctl, 16
	linux_call mmap, 9
	linux_call munmap, 11
	linux_call getpid, 39
	linux_call kill, 62
	linux_call exit_group, 231

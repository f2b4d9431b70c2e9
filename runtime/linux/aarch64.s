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

.macro linux_call name, number
	.globl __linux_\name
__linux_\name:
	mov x8, \number
	svc 0
	ret
.endm

	linux_call read, 63
	linux_call write, 64
	linux_call ioctl, 29
	linux_call mmap, 222
	linux_call munmap, 215
	linux_call getpid, 172
	linux_call kill, 129
	linux_call exit_group, 94

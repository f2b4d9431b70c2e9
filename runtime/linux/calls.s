/* The system calls, with their numbers on x86-64 and on all newer architectures. This follows ARCHITECTURE.s. */
.macro linux_call name, x86_64, generic
	.globl __linux_\name
__linux_\name:
	system_call \x86_64, \generic
.endm

	linux_call read, 0, 63
	linux_call write, 1, 64
	linux_call ioctl, 16, 29
	linux_call mmap, 9, 222
	linux_call munmap, 11, 215
	linux_call getpid, 39, 172
	linux_call kill, 62, 129
	linux_call exit_group, 231, 94

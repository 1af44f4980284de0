// Linked at 0x401000, with a function every 0x100 bytes. Never run.
.macro function name, offset
.org \offset
.globl \name
.type \name, %function
\name:
.endm

function _start, 0x000
	.cfi_startproc
	.cfi_undefined x30
	bl signs
	.cfi_endproc
.size _start, . - _start

function signs, 0x100
	.cfi_startproc
	hint #25 // paciasp
	.cfi_negate_ra_state
	stp x29, x30, [sp, #-32]!
	.cfi_def_cfa_offset 32
	.cfi_offset x29, -32
	.cfi_offset x30, -24
	mov x29, sp
	bl leaf
	.cfi_endproc
.size signs, . - signs

function leaf, 0x200
	.cfi_startproc
	svc #0
	ret
	.cfi_endproc
.size leaf, . - leaf

function __kernel_rt_sigreturn, 0x300
	mov x8, #139
	svc #0
.size __kernel_rt_sigreturn, . - __kernel_rt_sigreturn

# Linked at 0x401000, with a function every 0x100 bytes. Never run.
.macro function name, offset
.org \offset
.globl \name
.type \name, @function
\name:
.endm

function _start, 0x000
	.cfi_startproc
	.cfi_undefined eip
	call realigns
	.cfi_endproc
.size _start, . - _start

# The rules that GCC gives a function that realigns its stack, as every main does.
function realigns, 0x100
	.cfi_startproc
	.cfi_escape 0x0f, 3, 0x75, 0x7c, 0x06 # the CFA is at ebp - 4
	.cfi_escape 0x10, 5, 2, 0x75, 0       # the old ebp is at ebp
	call leaf
	.cfi_endproc
.size realigns, . - realigns

function leaf, 0x200
	.cfi_startproc
	push %ebx
	.cfi_def_cfa_offset 8
	.cfi_offset ebx, -8
	call plt
	.cfi_endproc
.size leaf, . - leaf

# GNU ld's rule for PLT entries: the CFA is esp + 4, and 4 more from an entry's byte 11 on.
function plt, 0x300
	.cfi_startproc
	.cfi_escape 0x0f, 11, 0x74, 4, 0x78, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x32, 0x24, 0x22
	.skip 16
	.cfi_endproc
.size plt, . - plt

function gap, 0x400
	.skip 16
.size gap, . - gap

function _ZN5shape4areaEi, 0x500
	ret
.size _ZN5shape4areaEi, . - _ZN5shape4areaEi

function trampoline, 0x600
	.cfi_startproc
	.cfi_signal_frame
	int $0x80
	.cfi_endproc
.size trampoline, . - trampoline

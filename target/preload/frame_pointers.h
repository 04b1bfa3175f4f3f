/* The registers that a compiler may use as a frame's base, by name and by perf's number. With the
 * stack pointer and the return address, they are all that unwinding from a call needs. */
#pragma once

#if defined __aarch64__
#define FRAME_POINTER "x29"
enum { FRAME_POINTER_NUMBER = 29 };
#elif defined __arm__
#define FRAME_POINTER "r11"
#define OTHER_FRAME_POINTER "r7" /* Thumb's. */
enum { FRAME_POINTER_NUMBER = 11, OTHER_FRAME_POINTER_NUMBER = 7 };
#elif defined __mips__
#define FRAME_POINTER "$30"
#define OTHER_FRAME_POINTER "$17" /* MIPS16e's. */
enum { FRAME_POINTER_NUMBER = 30, OTHER_FRAME_POINTER_NUMBER = 17 };
#elif defined __powerpc__
#define FRAME_POINTER "r31"
enum { FRAME_POINTER_NUMBER = 31 };
#elif defined __riscv
#define FRAME_POINTER "s0"
enum { FRAME_POINTER_NUMBER = 8 };
#elif defined __x86_64__
#define FRAME_POINTER "rbp"
enum { FRAME_POINTER_NUMBER = 6 };
#elif defined __i386__
#define FRAME_POINTER "ebp"
enum { FRAME_POINTER_NUMBER = 6 };
#else
enum { FRAME_POINTER_NUMBER = 0 };
#endif

#ifndef OTHER_FRAME_POINTER
enum { OTHER_FRAME_POINTER_NUMBER = FRAME_POINTER_NUMBER };
#endif

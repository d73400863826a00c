/* A compare-and-branch loop with no accesses and no libc: 30,000 turns, or with ENDLESS no end. */
#ifdef __mips__
#define _start __start
#endif
#ifdef ENDLESS
#define STEP 0
#else
#define STEP 1
#endif

#if defined(__x86_64__)
#define EXIT "mov $0, %edi; mov $60, %eax; syscall"
#elif defined(__aarch64__)
#define EXIT "mov x0, 0; mov x8, 93; svc 0"
#elif defined(__mips__)
#define EXIT "li $4, 0; li $2, 4001; syscall"
#endif

void _start(void)
{
	int step = STEP;

	__asm__("" : "+r"(step));
	for (int left = 30000; left > 0; left -= step)
		__asm__ volatile("" : "+r"(left));
	__asm__ volatile(EXIT);
}

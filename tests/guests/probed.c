/* Functions for probes, with known arguments and results. The first argument chooses which run. */
#include <setjmp.h>
#include <sys/prctl.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#include "guest.h"

struct item {
	int16_t small;
	char letter;
	uint8_t bits;
	int32_t numbers[3];
	const char *name;
	const struct item *next;
	void (*function)(void);
};

static const struct item second = { .name = "second" };
const struct item first = { -2, 'q', 0xb4, { 1, -20, 300 }, "first", &second, turn };
const char *const words[] = { "one", "t\033\"\n\xff", NULL };
/* On pages of its own, which nothing reads. */
const char untouched[PAGE] __attribute__((aligned(PAGE))) = "never read";

/* Storing a result here keeps its call from being a jump. */
volatile long sink;
static jmp_buf escape;

KEPT long ten(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
	return a + b + c + d + e + f + g + h + i + j;
}

KEPT void take(const void *pointer)
{
	__asm__ volatile("" : : "r"(pointer));
}

KEPT long triple(long number)
{
	return 3 * number;
}

KEPT long triangle(long number)
{
	sink = number ? triangle(number - 1) : 0;
	return sink + number;
}

KEPT long tail(long number)
{
	return triple(number + 1);
}

/* The odd ones never return. */
KEPT long leap(long number)
{
	if (number % 2)
		longjmp(escape, 1);
	return number;
}

KEPT void leaps(void)
{
	for (volatile long i = 0; i < 6; i++) {
		if (!setjmp(escape))
			sink = leap(i);
	}
}

KEPT long interrupted(long number)
{
	if (number)
		raise(SIGUSR1);
	return 100 + number;
}

KEPT void on_signal(int number)
{
	sink = interrupted(0) + number;
}

KEPT void *worker(void *number)
{
	char name[16];

	snprintf(name, sizeof(name), "worker-%ld", (long)number);
	prctl(PR_SET_NAME, name);
	for (long i = 0; i < 2000; i++)
		sink = triple((long)number * 10000 + i);
	return NULL;
}

#ifdef __GLIBC__
static ucontext_t contexts[2];

KEPT long yield(long from)
{
	swapcontext(&contexts[from], &contexts[!from]);
	return 10 + from;
}

static void coroutine(void)
{
	sink = yield(1);
}

/* The call that began first returns first. */
static void switch_stacks(void)
{
	getcontext(&contexts[1]);
	contexts[1].uc_stack =
		(stack_t){ .ss_sp = map(PAGE, PROT_READ | PROT_WRITE), .ss_size = PAGE };
	contexts[1].uc_link = &contexts[0];
	makecontext(&contexts[1], coroutine, 0);
	sink = yield(0);
	swapcontext(&contexts[0], &contexts[1]);
}
#endif

static void take_bad_pointers(void)
{
	char *pages = map(2 * PAGE, PROT_READ | PROT_WRITE);

	memset(pages, 'x', 2 * PAGE);
	pages[PAGE - 1] = '\0';
	REQUIRE(!mprotect(pages + PAGE, PAGE, PROT_NONE));
	take(NULL);
	take(pages + PAGE);
	take(pages + PAGE - 3);
	pages[PAGE - 1] = 'x';
	take(pages + PAGE - 3);
	take(pages);
	take(untouched);
}

static void run_threads(void)
{
	pthread_t threads[3];

	for (long i = 0; i < 3; i++)
		threads[i] = start_thread(worker, i);
	for (long i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	if (MODE("arguments"))
		sink = ten(1, -2, 3, -4, 5, -6, 7, -8, 9, -1000000000);
	if (MODE("memory"))
		take(&first);
	if (MODE("faults"))
		take_bad_pointers();
	if (MODE("recursion"))
		sink = triangle(5);
	if (MODE("tail"))
		sink = tail(4);
	if (MODE("longjmp"))
		leaps();
	if (MODE("signal")) {
		signal(SIGUSR1, on_signal);
		sink = interrupted(1);
	}
	if (MODE("threads"))
		run_threads();
#ifdef __GLIBC__
	if (MODE("contexts"))
		switch_stacks();
#endif
	for (long i = 0; MODE("count") && i < 10; i++) {
		sink = triple(i);
		take(i % 2 ? "odd" : "even");
	}
	if (MODE("library"))
		sink = (long)strlen(argv[2]);
	printf("%d\n", getpid());
	return 0;
}

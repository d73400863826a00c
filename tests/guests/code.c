/* Code that it makes while it runs, from copies of its own functions. Prints where it put them. */
#include "guest.h"

#define SIZE 64
#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)

typedef int function(volatile char *);

char area[512] __attribute__((aligned(16)));

KEPT int one(volatile char *unused)
{
	return 1;
}

KEPT int two(volatile char *unused)
{
	return 2;
}

KEPT int store(volatile char *byte)
{
#if defined(__x86_64__) || defined(__i386__)
	if (!((uintptr_t)byte & 15))
		__asm__ volatile("fxsave (%0)" : : "r"(byte) : "memory");
#endif
	*byte = 1;
	return 0;
}

/* A pointer to Thumb code is odd. */
static uintptr_t mode_bit(function *original)
{
#ifdef __thumb__
	return (uintptr_t)original & 1;
#else
	return 0;
#endif
}

static function *copy(char *to, function *original)
{
	memcpy(to, (char *)original - mode_bit(original), SIZE);
	__builtin___clear_cache(to, to + SIZE);
	return (function *)(to + mode_bit(original));
}

static void rewrite(char *page)
{
	for (int i = 0; i < 50; i++) {
		REQUIRE(copy(page, one)(NULL) == 1);
		REQUIRE(copy(page, two)(NULL) == 2);
	}
}

/* One page, run at two addresses. */
static void alias(char *first, char *second)
{
	int fd = memfd_create("code", 0);

	REQUIRE(fd >= 0 && !ftruncate(fd, PAGE));
	REQUIRE(mmap(first, PAGE, RWX, MAP_SHARED | MAP_FIXED, fd, 0) == first);
	REQUIRE(mmap(second, PAGE, RWX, MAP_SHARED | MAP_FIXED, fd, 0) == second);
	copy(first, one);
	for (int i = 0; i < 10; i++)
		REQUIRE(((function *)((i % 3 ? first : second) + mode_bit(one)))(NULL) == 1);
}

/* More translations than a small code cache holds. */
static void flood(char *pages, int count)
{
	for (int i = 0; i < count; i++)
		copy(pages + i * SIZE, store);
	for (int i = 0; i < count; i++) {
		((function *)(pages + i * SIZE + mode_bit(store)))(area + (i % 10 != 0));
		turn();
	}
}

int main(int argc, char **argv)
{
	char *pages = map(10 * PAGE, RWX);

	if (MODE("rewrite"))
		rewrite(pages);
	if (MODE("own-page"))
		copy(pages, store)(pages + 2 * SIZE + 1);
	if (MODE("alias"))
		alias(pages, pages + PAGE);
	if (MODE("flood"))
		flood(pages, 10000);
	printf("%lu\n", (unsigned long)pages);
	return 0;
}

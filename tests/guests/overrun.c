/* A name that is too long runs into a pointer, which is followed much later. */
#include "guest.h"

struct account {
	char name[16];
	long *balance;
} account;

long savings = 100;
volatile int counter;
char inbox[8];

KEPT void set_name(volatile char *to, const char *name)
{
	while (*name)
		*to++ = *name++; /* the bad write */
}

KEPT void rename_account(const char *name)
{
	set_name(account.name, name);
	BARRIER();
}

static inline __attribute__((always_inline)) long balance_of(const struct account *of)
{
	return *(volatile long *)of->balance; /* the fault */
}

KEPT long statement(void)
{
	return balance_of(&account) - 100;
}

KEPT void count_to(int last)
{
	for (int i = 1; i <= last; i++)
		counter = i;
}

KEPT void *count_in_thread(void *last)
{
	count_to((int)(long)last);
	return NULL;
}

KEPT void receive(void)
{
	int ends[2];

	REQUIRE(!pipe(ends) && write(ends[1], "hello", 5) == 5 && read(ends[0], inbox, 8) == 5);
	*(volatile char *)&inbox[1] = 'a';
}

/* The child crashes only after its parent has counted on. */
KEPT void crash_in_child(void)
{
	int ends[2];
	char byte;

	REQUIRE(!pipe(ends));
	if (!fork()) {
		REQUIRE(read(ends[0], &byte, 1) == 1);
		abort();
	}
	count_to(9);
	REQUIRE(write(ends[1], "", 1) == 1 && wait(NULL) > 0);
}

void (*volatile nothing)(void);

int main(int argc, char **argv)
{
	account.balance = &savings;
	count_to(5);
	receive();
	if (MODE("thread"))
		run_thread(count_in_thread, 7);
	if (MODE("fork"))
		crash_in_child();
	if (MODE("null"))
		nothing();
	rename_account(MODE("long") ? "0123456789abcdef\4\4\4\4" : "short");
	turns(20);
	_exit((int)statement());
}

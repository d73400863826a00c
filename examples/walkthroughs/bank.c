/* Opens an account for each argument. A long name makes it crash, far from the mistake. */
#include <stdio.h>
#include <stdlib.h>

struct account {
	char name[16];
	long *balance;
};

static struct account accounts[8];

void set_name(struct account *account, const char *name)
{
	char *to = account->name;

	while (*name)
		*to++ = *name++;
}

void open_account(struct account *account, const char *name)
{
	account->balance = calloc(1, sizeof(long));
	set_name(account, name);
}

void pay_interest(struct account *account)
{
	*account->balance += 5;
}

int main(int argc, char **argv)
{
	int count = argc - 1 < 8 ? argc - 1 : 8;

	for (int i = 0; i < count; i++)
		open_account(&accounts[i], argv[i + 1]);
	for (int i = 0; i < count; i++)
		pay_interest(&accounts[i]);
	printf("%d accounts\n", count);
	return 0;
}

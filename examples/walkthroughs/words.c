/* Counts the different words of its input. It is slower than it should be. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUCKETS 4096

struct word {
	struct word *next;
	char text[32];
};

static struct word *buckets[BUCKETS];

static unsigned hash(const char *text)
{
	unsigned sum = 0;

	while (*text)
		sum += (unsigned char)*text++;
	return sum % BUCKETS;
}

/* Returns whether the word is new. */
int remember(const char *text)
{
	struct word **bucket = &buckets[hash(text)];

	for (struct word *word = *bucket; word; word = word->next) {
		if (strcmp(word->text, text) == 0)
			return 0;
	}
	struct word *word = malloc(sizeof(*word));

	if (!word)
		exit(1);
	snprintf(word->text, sizeof(word->text), "%s", text);
	word->next = *bucket;
	*bucket = word;
	return 1;
}

int main(void)
{
	char text[32];
	int count = 0;

	while (scanf("%31s", text) == 1)
		count += remember(text);
	printf("%d words\n", count);
	return 0;
}

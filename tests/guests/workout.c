/* Sorting, formatting, allocation, strings and floating point, for argv[1] rounds. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS 40

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static unsigned round_of_work(unsigned seed)
{
	char *words[WORDS], text[64];
	size_t size = 256 + seed % 4096;
	char *page = malloc(2 * size);
	unsigned sum = 0;

	memset(page, 0, size);
	for (int i = 0; i < WORDS; i++) {
		seed = seed * 1103515245 + 12345;
		if (i % 8)
			snprintf(text, sizeof(text), "%08x", seed);
		else
			snprintf(text, sizeof(text), "%e", seed / 7.0);
		words[i] = strdup(text);
	}
	qsort(words, WORDS, sizeof(*words), compare);
	for (int i = 0; i < WORDS; i++) {
		sum += strtoul(words[i], NULL, 16) + (strtod(words[i] + 5, NULL) > 9);
		strncat(page, words[i], 5);
		free(words[i]);
	}
	memmove(page + 3, page, size);
	sum += strlen(page) + (strstr(page, "a1") != NULL);
	free(page);
	return sum;
}

int main(int argc, char **argv)
{
	static unsigned sum;
	static int rounds;
	jmp_buf again;

	rounds = argc > 1 ? atoi(argv[1]) : 1;
	setjmp(again);
	if (rounds--) {
		sum += round_of_work(rounds * 2654435761U);
		longjmp(again, 1);
	}
	printf("%x\n", sum);
	return 0;
}

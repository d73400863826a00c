/* Lists of words, and guesses at mistyped ones. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options.h"

#define MAX_NAME 48

int words_add(struct words *words, struct qt_error *error, const char *format, ...)
{
	const char **items = reallocarray(words->items, words->count + 2, sizeof(*items));
	va_list args;
	char *word;
	int length;

	if (!items)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	words->items = items;
	items[words->count] = items[words->count + 1] = NULL;
	va_start(args, format);
	length = vasprintf(&word, format, args);
	va_end(args);
	if (length < 0)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	items[words->count++] = word;
	return 0;
}

void words_free(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free((void *)words->items[i]);
	free(words->items);
	*words = (struct words){ 0 };
}

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Letters to add, drop, change or swap. */
static size_t edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[MAX_NAME + 1][MAX_NAME + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;

			if (i && j) {
				bool differ = tolower((unsigned char)a[i - 1]) != b[j - 1];

				best = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
					     cost[i - 1][j - 1] + differ);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = least(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void guess_offer(struct guess *guess, const char *name)
{
	size_t typed = strlen(guess->typed), length = strlen(name), distance;
	bool begins = typed >= 3 && !strncmp(guess->typed, name, typed);

	if (typed > MAX_NAME || length > MAX_NAME)
		return;
	distance = edits(guess->typed, typed, name, length);
	if ((begins || distance <= (least(typed, length) + 1) / 3) &&
	    (!guess->best || distance < guess->distance)) {
		guess->best = name;
		guess->distance = distance;
	}
}

const char *guess_hint(struct guess *guess, const char *prefix, const char *otherwise)
{
	if (!guess->best)
		return otherwise;
	snprintf(guess->hint, sizeof(guess->hint), "did you mean '%s%s'?", prefix, guess->best);
	return guess->hint;
}

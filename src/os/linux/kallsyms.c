/*
 * No header leads to the table, so it is found by its shape. Each name is a length and then bytes,
 * which stand for tokens; the first letter is the symbol's type. The parts lie in this order, with
 * the offsets first until Linux 6.3 and last since:
 *
 *   [offsets, base]  count  names  markers  ...  tokens  token index  [offsets, base]
 *
 * There is a marker for each 256th name.
 */
#include "os/linux/kallsyms.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define TOKENS 256
#define ALIGNMENT 8
#define NAMES_PER_MARKER 256
#define FEWEST_SYMBOLS (NAMES_PER_MARKER + 1)
#define MOST_SYMBOLS (1U << 21)
#define LONGEST_NAME 512
#define LONGEST_TOKEN 256
#define MOST_TABLES 16 /* of tokens that are tried */
#define PAGE 4096
#define FARTHEST_FIRST_SYMBOL (256 * 1024)
#define SAMPLES 2048

/* Each digit is a token of its own, at its own code. */
static const char digits[] = { '0', 0, '1', 0, '2', 0, '3', 0, '4', 0,
			       '5', 0, '6', 0, '7', 0, '8', 0, '9', 0 };

struct table {
	const uint8_t *image;
	size_t size;
	size_t steps_left; /* so that a search takes linear time */
	const char *tokens[TOKENS];
	size_t tokens_start, index_end;
	size_t names, offsets;
	uint32_t count;
	bool has_absolutes; /* x86's per-CPU variables, beside which the others count down */
};

static size_t aligned(size_t at)
{
	return (at + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* It is 0 past the end. */
static uint32_t number_at(const struct table *table, size_t at, size_t size)
{
	uint32_t number = 0;

	for (size_t i = size; at + size <= table->size && i--;)
		number = number << 8 | table->image[at + i];
	return number;
}

/* The token for "0" is at @zero. */
static bool read_tokens(struct table *table, size_t zero)
{
	const char *text = (const char *)table->image;
	size_t at = zero;

	for (unsigned token = '0'; token < TOKENS && at < table->size; token++)
		at += strnlen(text + at, MIN_OF(table->size - at, LONGEST_TOKEN)) + 1;
	size_t index = aligned(at);

	table->index_end = index + TOKENS * sizeof(uint16_t);
	size_t before = number_at(table, index + '0' * sizeof(uint16_t), sizeof(uint16_t));

	if (table->index_end > table->size || before < '0' || before > zero)
		return false;
	at = table->tokens_start = zero - before;
	for (unsigned token = 0; token < TOKENS; token++) {
		if (at >= index || at - table->tokens_start !=
					   number_at(table, index + token * sizeof(uint16_t), 2))
			return false;
		size_t length = strnlen(text + at, index - at);

		table->tokens[token] = text + at;
		at += length + 1;
		if (length >= LONGEST_TOKEN)
			return false;
	}
	return at <= index;
}

/* Pass the length of the name at *@at, and return it. It is 0 if the name does not fit. */
static size_t take_length(const struct table *table, size_t *at)
{
	size_t length = number_at(table, (*at)++, 1);

	if (length & 0x80)
		length = (length & 0x7f) | number_at(table, (*at)++, 1) << 7;
	return *at + length <= table->tokens_start ? length : 0;
}

/* Pass @count names. */
static bool skip_names(struct table *table, size_t *at, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		size_t length = take_length(table, at);

		if (!length || !table->steps_left)
			return false;
		unsigned char type = (unsigned char)*table->tokens[table->image[*at]];

		if (!isalpha(type) && type != '?')
			return false;
		table->steps_left--;
		*at += length;
	}
	return true;
}

static bool count_is_at(struct table *table, size_t place)
{
	table->count = number_at(table, place, sizeof(uint32_t));
	table->names = place + ALIGNMENT;
	size_t end = table->names, at = table->names;

	if (table->count < FEWEST_SYMBOLS || table->count > MOST_SYMBOLS ||
	    number_at(table, place + sizeof(uint32_t), sizeof(uint32_t)) ||
	    !skip_names(table, &end, table->count))
		return false;
	for (size_t marker = 0; marker * NAMES_PER_MARKER < table->count; marker++) {
		if ((marker && !skip_names(table, &at, NAMES_PER_MARKER)) ||
		    number_at(table, aligned(end) + marker * sizeof(uint32_t), sizeof(uint32_t)) !=
			    at - table->names)
			return false;
	}
	return true;
}

static bool find_names(struct table *table)
{
	for (size_t at = table->tokens_start / ALIGNMENT * ALIGNMENT; at;) {
		at -= ALIGNMENT;
		if (count_is_at(table, at))
			return true;
	}
	return false;
}

static uint32_t raw_offset(const struct table *table, uint32_t symbol)
{
	return number_at(table, table->offsets + (size_t)symbol * sizeof(uint32_t),
			 sizeof(uint32_t));
}

static bool is_absolute(const struct table *table, uint32_t symbol)
{
	return table->has_absolutes && raw_offset(table, symbol) <= INT32_MAX;
}

/* From the first symbol that is not absolute. */
static uint32_t offset_of(const struct table *table, uint32_t symbol)
{
	return table->has_absolutes ? ~raw_offset(table, symbol) : raw_offset(table, symbol);
}

static bool offsets_are_at(struct table *table, size_t place)
{
	uint32_t last = 0;

	table->offsets = place;
	if (place > table->size || (table->size - place) / sizeof(uint32_t) < table->count)
		return false;
	table->has_absolutes = raw_offset(table, table->count - 1) > INT32_MAX;
	for (uint32_t i = 0; i < table->count; i++) {
		if (is_absolute(table, i) ? last != 0 : offset_of(table, i) < last)
			return false;
		last = is_absolute(table, i) ? 0 : offset_of(table, i);
	}
	return last;
}

static bool find_offsets(struct table *table)
{
	size_t count_and_base = ALIGNMENT + sizeof(uint64_t);

	return offsets_are_at(table, table->names - count_and_base -
					     aligned(table->count * sizeof(uint32_t))) ||
	       offsets_are_at(table, table->index_end);
}

static bool find_table(struct table *table)
{
	const uint8_t *zero = table->image, *end = table->image + table->size;

	for (int tried = 0; tried < MOST_TABLES; zero++) {
		zero = memmem(zero, (size_t)(end - zero), digits, sizeof(digits));
		if (!zero)
			return false;
		if (!read_tokens(table, (size_t)(zero - table->image)))
			continue;
		if (find_names(table) && find_offsets(table))
			return true;
		tried++;
	}
	return false;
}

/*
 * A table that has only functions does not say how far into the image its first symbol lies. At the
 * right distance most of them begin alike.
 */
static size_t find_first_symbol(const struct table *table)
{
	uint32_t stride = table->count / SAMPLES + 1, best_score = 0;
	size_t best = 0;

	for (size_t distance = 0; distance <= FARTHEST_FIRST_SYMBOL; distance += PAGE) {
		uint32_t score = 0, last = 0;

		for (uint32_t i = 0; i < table->count; i += stride) {
			uint32_t byte = number_at(table, distance + offset_of(table, i), 1);

			/* With no branch on the byte, many loads can miss the cache at once. */
			score += (byte != 0) & (byte == last);
			last = byte;
		}
		if (score > best_score) {
			best_score = score;
			best = distance;
		}
	}
	return best;
}

/* Expand the name at *@at, with its type first. False if a listing cannot hold it. */
static bool take_name(const struct table *table, size_t *at, char name[LONGEST_NAME])
{
	size_t size = 0;
	bool fits = true;

	for (size_t left = take_length(table, at); left; left--) {
		for (const char *letter = table->tokens[table->image[(*at)++]]; fits && *letter;
		     letter++) {
			fits = *letter > ' ' && *letter <= '~' && size + 2 < LONGEST_NAME;
			name[size++] = *letter;
		}
	}
	name[size] = '\0';
	return fits && size > 1;
}

int kallsyms_read(const uint8_t *image, size_t size, struct kallsyms *out)
{
	struct table table = { image, size, 4 * size };
	char name[LONGEST_NAME];

	*out = (struct kallsyms){ 0 };
	if (!size || !find_table(&table))
		return 0;
	size_t first = find_first_symbol(&table), at = table.names;
	FILE *listing = open_memstream(&out->listing, &out->size);

	if (!listing)
		return -QT_ENOMEM;
	for (uint32_t i = 0; i < table.count; i++) {
		if (!take_name(&table, &at, name))
			continue;
		if (!is_absolute(&table, i))
			fprintf(listing, "%zx %c %s\n", first + offset_of(&table, i), name[0],
				name + 1);
		else if (!strcmp(name + 1, "current_task") || !strcmp(name + 1, "pcpu_hot"))
			out->current_task = raw_offset(&table, i);
	}
	if (!fclose(listing))
		return 0;
	free(out->listing);
	out->listing = NULL;
	return -QT_ENOMEM;
}

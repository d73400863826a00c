/* Loads and stores over time. Bands of addresses double in size whenever too many are in use. */
#include <stdlib.h>
#include <string.h>

#include "base/search.h"
#include "common/devices.h"
#include "common/holders.h"
#include "tools/report/report.h"

#define FIRST_SHIFT 6
#define TURNS 4

struct band {
	uint64_t number; /* its address over its size */
	/* Not in counts yet. Accesses take turns, so that fewer wait for the one before. */
	uint64_t tallies[2][TURNS];
	uint64_t sample; /* an address in it that this process used */
	const struct qt_process *process;
	uint64_t counts[2][COLUMNS]; /* loads, stores */
};

uint64_t heat_band_size(const struct heat *heat)
{
	return UINT64_C(1) << (FIRST_SHIFT + heat->doublings);
}

static void settle_tallies(struct heat *heat)
{
	for (size_t i = 0; i < heat->band_count; i++) {
		struct band *band = heat->bands[i];

		for (size_t store = 0; store < 2; store++) {
			uint64_t sum = 0;

			for (size_t turn = 0; turn < TURNS; turn++)
				sum += band->tallies[store][turn];
			if (sum)
				band->counts[store][heat->column] += sum;
		}
		memset(band->tallies, 0, sizeof(band->tallies));
	}
}

static void double_bands(struct heat *heat)
{
	size_t kept = 0;

	settle_tallies(heat);
	for (size_t i = 0; i < heat->band_count; i++) {
		struct band *band = heat->bands[i];

		band->number /= 2;
		if (!kept || heat->bands[kept - 1]->number != band->number) {
			heat->bands[kept++] = band;
			continue;
		}
		for (size_t column = 0; column < COLUMNS; column++) {
			heat->bands[kept - 1]->counts[0][column] += band->counts[0][column];
			heat->bands[kept - 1]->counts[1][column] += band->counts[1][column];
		}
		free(band);
	}
	heat->band_count = kept;
	heat->doublings++;
	memset((void *)heat->recent, 0, sizeof(heat->recent));
}

/* The index of the first band from @number up. */
static size_t search(const struct heat *heat, uint64_t number)
{
	return SEARCH_FIRST(i, heat->band_count, heat->bands[i]->number >= number);
}

/* NULL if out of memory. */
static struct band *band_of(struct heat *heat, const struct qt_process *process, uint64_t address)
{
	for (;; double_bands(heat)) {
		uint64_t number = address / heat_band_size(heat);
		size_t at = search(heat, number);

		if (at < heat->band_count && heat->bands[at]->number == number)
			return heat->recent[number % BAND_SLOTS] = heat->bands[at];
		if (heat->band_count == MAX_BANDS)
			continue;
		struct band *band = calloc(1, sizeof(*band));

		if (!band)
			return NULL;
		band->number = number;
		band->sample = address;
		band->process = process;
		for (size_t i = heat->band_count++; i > at; i--)
			heat->bands[i] = heat->bands[i - 1];
		return heat->bands[at] = band;
	}
}

static inline struct band *recent_band(const struct heat *heat, uint64_t number)
{
	struct band *band = heat->recent[number % BAND_SLOTS];

	return band && band->number == number ? band : NULL;
}

/*
 * Go on from @access, a few at a time, while each has a recent band. Returns the one after them.
 * Their tallies are found first, as a host may wait for the address of each store.
 */
static size_t tally_recent(struct heat *heat, const uint64_t *addresses, const uint8_t *stores,
			   size_t access, size_t end)
{
	const unsigned shift = FIRST_SHIFT + heat->doublings;

	for (; access + TURNS <= end; access += TURNS) {
		uint64_t *tallies[TURNS];

#pragma GCC unroll 4
		for (size_t turn = 0; turn < TURNS; turn++) {
			struct band *band = recent_band(heat, addresses[access + turn] >> shift);

			if (!band)
				return access;
			tallies[turn] = &band->tallies[stores[access + turn]][turn];
		}
#pragma GCC unroll 4
		for (size_t turn = 0; turn < TURNS; turn++)
			++*tallies[turn];
	}
	return access;
}

int heat_read(struct heat *heat, const struct qt_chunk *chunk, const struct span *span,
	      const uint8_t *stores)
{
	const uint64_t *addresses = memory_addresses(chunk);

	if (span->column != heat->column)
		settle_tallies(heat);
	heat->column = span->column;
	for (size_t i = span->access, end = span->access_end;
	     (i = tally_recent(heat, addresses, stores, i, end)) < end; i++) {
		struct band *band =
			recent_band(heat, addresses[i] >> (FIRST_SHIFT + heat->doublings));

		if (!band)
			band = band_of(heat, chunk->stream->process, addresses[i]);
		if (!band)
			return -QT_ENOMEM;
		band->tallies[stores[i]][0]++;
	}
	return 0;
}

void heat_widen(struct heat *heat)
{
	settle_tallies(heat);
	for (size_t i = 0; i < heat->band_count; i++) {
		pair_columns(heat->bands[i]->counts[0]);
		pair_columns(heat->bands[i]->counts[1]);
	}
}

/*
 * The object that fills the band, or else its mapping. Neither says where physical memory is, and a
 * band lasts the whole run, so it has no name where one file took the place of another.
 */
static const char *band_name(const struct report *report, const struct band *band)
{
	uint64_t size = heat_band_size(&report->heat);
	const struct qt_mapping *mapping;

	if (qt_trace_info(report->trace)->system ||
	    !sole_holder(report->trace, band->process, band->sample, &mapping))
		return NULL;
	const struct qt_mapping *owner = mapping;

	/* The end of .bss lies in anonymous memory, just above its module. */
	if (mapping && !mapping->module)
		sole_holder(report->trace, band->process, mapping->start - 1, &owner);
	const struct qt_symbol *symbol =
		qt_symbol_at(report->trace, owner, band->number * size + size / 2, NULL);

	if (symbol && symbol->size >= size)
		return symbol->name;
	return mapping ? mapping->name : NULL;
}

int heat_write(struct report *report)
{
	static const struct qt_column columns[] = {
		{ "address", QT_COL_ADDRESS },
		{ "name", QT_COL_TEXT, FILE_WIDTH },
		{ "loads", QT_COL_JSON },
		{ "stores", QT_COL_JSON },
	};
	struct heat *heat = &report->heat;
	int err = 0;

	settle_tallies(heat);
	json_table(&report->json, "heat", columns, QT_COUNT(columns));
	for (size_t i = 0; !err && i < heat->band_count; i++) {
		const struct band *band = heat->bands[i];
		char *loads = columns_text(report, band->counts[0]);
		char *stores = columns_text(report, band->counts[1]);
		union qt_cell cells[] = {
			{ band->number * heat_band_size(heat) },
			{ .text = band_name(report, band) },
			{ .text = loads },
			{ .text = stores },
		};

		if (loads && stores)
			json_row(&report->json, cells);
		else
			err = -QT_ENOMEM;
		free(loads);
		free(stores);
	}
	return err;
}

void heat_free(struct heat *heat)
{
	for (size_t i = 0; i < heat->band_count; i++)
		free(heat->bands[i]);
}

/* Sparse columns, with and without the host's vectors. */
#include "store/accesses.h"
#include "store/frame.h"
#include "store/sparse.h"
#include "support/stored.h"

#define COUNT 20000

static uint64_t next_random(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return *seed >> 33;
}

/* Single bits, which narrowing could lose, and their negatives; in stretches dense and sparse. */
static void make_numbers(uint64_t *differences, uint32_t *ranks)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < COUNT; i++) {
		uint64_t present = next_random(&seed) % (1U << i / 2000) == 0;

		differences[i] = present << next_random(&seed) % 64;
		if (next_random(&seed) % 4 == 0)
			differences[i] = 0 - differences[i];
		ranks[i] = (uint32_t)((present << next_random(&seed) % 24) + present * (i % 7));
	}
}

static void put_ranks(struct sparse_writer *writer, const uint32_t *ranks, uint32_t count)
{
	static const uint32_t zeros[SPARSE_BATCH];
	struct sparse_places places;
	uint32_t nonzero[SPARSE_BATCH + SPARSE_SLACK];

	sparse_find_unequal(writer, &places, ranks, zeros, count);
	for (size_t i = 0; i < places.count; i++)
		nonzero[i] = ranks[places.at[i]];
	sparse_put_ranks(writer, &places, nonzero, count);
}

static void write_columns(struct sink sections[4], const uint64_t *differences,
			  const uint32_t *ranks, bool portable)
{
	struct sparse_writer writers[] = { sparse_writer(sections), sparse_writer(sections + 2) };
	uint64_t seed = 2;

	if (portable)
		writers[0].vectors = writers[1].vectors = false;
	for (uint32_t done = 0, count; done < COUNT; done += count) {
		count = (uint32_t)(next_random(&seed) % (SPARSE_BATCH + 1));
		count = count < COUNT - done ? count : COUNT - done;
		sparse_put(&writers[0], differences + done, count);
		put_ranks(&writers[1], ranks + done, count);
	}
}

static void both_writers_give_what_reads_back(void **state)
{
	static uint64_t differences[2][COUNT];
	static uint32_t ranks[2][COUNT];
	struct sink usual[4] = { 0 }, portable[4] = { 0 };
	struct scan sections[4];

	(void)state;
	make_numbers(differences[0], ranks[0]);
	write_columns(usual, differences[0], ranks[0], false);
	write_columns(portable, differences[0], ranks[0], true);
	for (int i = 0; i < 4; i++) {
		assert_int_equal(usual[i].size, portable[i].size);
		assert_memory_equal(usual[i].data, portable[i].data, usual[i].size);
		assert_non_null(sink_room(&usual[i], SECTION_SLACK));
		sections[i] = scan_of(usual[i].data, usual[i].size);
	}
	struct sparse_reader readers[] = { sparse_reader(sections), sparse_reader(sections + 2) };

	for (uint32_t done = 0; done < COUNT; done += COUNT / 100) {
		assert_true(sparse_get(&readers[0], differences[1] + done, COUNT / 100));
		assert_true(sparse_get_ranks(&readers[1], ranks[1] + done, COUNT / 100));
	}
	assert_memory_equal(differences[0], differences[1], sizeof(differences[0]));
	assert_memory_equal(ranks[0], ranks[1], sizeof(ranks[0]));
	for (int i = 0; i < 4; i++) {
		sink_free(&usual[i]);
		sink_free(&portable[i]);
	}
}

/* Pages move seldom at first, and then at every access. */
static void physical_addresses_read_back(void **state)
{
	static uint64_t addresses[COUNT], physical[2][COUNT];
	struct sites sites = { 0 };
	struct sink sinks[2] = { 0 };
	struct scan sections[2];
	struct sparse_writer writer = sparse_writer(sinks);
	uint64_t seed = 3, shifts[8] = { 0 };

	(void)state;
	for (size_t i = 0; i < COUNT; i++) {
		addresses[i] = next_random(&seed) % (QT_COUNT(shifts) << 12);
		if (next_random(&seed) % (512U >> i / 2000) == 0)
			shifts[addresses[i] >> 12] = next_random(&seed) << 12;
		physical[0][i] = addresses[i] + shifts[addresses[i] >> 12];
	}
	assert_true(sites_forget_memory(&sites, true));
	for (uint32_t done = 0, count; done < COUNT; done += count) {
		count = (uint32_t)(next_random(&seed) % 300);
		count = count < COUNT - done ? count : COUNT - done;
		const struct qt_chunk chunk = { .access_count = count,
						.addresses = addresses + done,
						.physical = physical[0] + done };

		physical_encode(&sites, &chunk, &writer);
	}
	for (int i = 0; i < 2; i++) {
		assert_non_null(sink_room(&sinks[i], SECTION_SLACK));
		sections[i] = scan_of(sinks[i].data, sinks[i].size);
	}
	struct sparse_reader reader = sparse_reader(sections);
	const struct qt_chunk whole = { .access_count = COUNT, .addresses = addresses };

	assert_true(sites_forget_memory(&sites, true));
	assert_true(physical_decode(&sites, &reader, &whole, physical[1]));
	assert_memory_equal(physical[0], physical[1], sizeof(physical[0]));
	sites_free(&sites);
	sink_free(&sinks[0]);
	sink_free(&sinks[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_writers_give_what_reads_back),
		cmocka_unit_test(physical_addresses_read_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

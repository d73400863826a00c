/* Traces from a seed. */
#include "synth.h"

#define BLOCKS 24
#define MAX_INSNS 8
#define MAX_SITES (2 * MAX_INSNS)
#define REGISTERS 4

struct maker {
	struct synth *synth;
	uint64_t seed;
	const struct qt_path *paths[BLOCKS];
};

uint64_t synth_rand(uint64_t *seed)
{
	/* SplitMix64. */
	uint64_t z = *seed += 0x9e3779b97f4a7c15U;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
	z = (z ^ z >> 27) * 0x94d049bb133111ebU;
	return z ^ z >> 31;
}

static uint32_t below(struct maker *maker, uint32_t bound)
{
	return (uint32_t)(synth_rand(&maker->seed) % bound);
}

static const struct qt_path *make_path(struct maker *maker)
{
	uint32_t count = 1 + below(maker, MAX_INSNS);
	uint64_t slot = below(maker, (SYNTH_CODE_END - SYNTH_CODE) / 4 - count);
	const struct qt_block *block =
		synth_block(maker->synth, SYNTH_CODE + 4 * slot, NULL, count);
	struct qt_site sites[MAX_SITES];
	uint32_t site_count = 0;

	for (uint32_t i = 0; i < 2 * count; i++) {
		if (below(maker, 4))
			continue;
		sites[site_count].insn = (uint16_t)(i / 2);
		sites[site_count].size = (uint8_t)(1U << below(maker, 5));
		sites[site_count++].flags = below(maker, 3) ? 0 : QT_SITE_STORE;
	}
	return synth_path(maker->synth, block, sites, site_count);
}

/* Instructions @first to @first + @count of @whole, and one more if @flags say that it shows. */
static const struct qt_path *part_of(struct maker *maker, const struct qt_path *whole,
				     uint16_t first, uint16_t count, uint16_t flags)
{
	struct qt_site sites[MAX_SITES];
	struct path_spec spec = { whole->block, first, count, flags, 0, sites };
	uint32_t end = first + count + (flags & (QT_PATH_FAULT | QT_PATH_OPEN) ? 1U : 0U);

	for (uint32_t i = 0; i < whole->site_count; i++) {
		if (whole->sites[i].insn < first || whole->sites[i].insn >= end)
			continue;
		sites[spec.site_count] = whole->sites[i];
		sites[spec.site_count++].insn -= first;
	}
	const struct qt_path *path = catalog_add_path(maker->synth->trace, &spec);

	assert_non_null(path);
	return path;
}

static void step(struct maker *maker, const struct qt_stream *stream, const struct qt_path *path)
{
	uint64_t addresses[MAX_SITES];
	uint64_t values[MAX_SITES];

	for (uint32_t i = 0; i < path->site_count; i++) {
		unsigned size = path->sites[i].size;

		addresses[i] = 0x800000 + below(maker, 0x10000);
		values[i] = synth_rand(&maker->seed) >> (size < 8 ? 64 - 8 * size : 0);
	}
	synth_step(maker->synth, stream, path, addresses, values);
}

static void add_events(struct maker *maker, const struct qt_stream *stream, uint16_t insn)
{
	uint64_t arguments[8] = { synth_rand(&maker->seed) };
	struct qt_event call = { QT_EVENT_SYSCALL, .number = 172, .data = arguments, .size = 64 };
	struct qt_event result = { QT_EVENT_SYSCALL_RETURN, .number = 172, .value = 100 };
	struct qt_event change = { QT_EVENT_REGISTER, insn, .value = arguments[0] };

	change.number = below(maker, REGISTERS);
	if (!below(maker, 6))
		synth_event(maker->synth, stream, change);
	if (!below(maker, 12)) {
		synth_event(maker->synth, stream, call);
		synth_event(maker->synth, stream, result);
	}
}

static void run_block(struct maker *maker, const struct qt_stream *stream)
{
	const struct qt_path *path = maker->paths[below(maker, BLOCKS)];
	uint16_t at = (uint16_t)below(maker, path->insn_count);
	struct qt_event signal = { QT_EVENT_SIGNAL, .number = 11, .address = path->insns[at].pc };

	switch (below(maker, 20)) {
	case 0:
		step(maker, stream, part_of(maker, path, 0, at, QT_PATH_FAULT));
		synth_event(maker->synth, stream, signal);
		break;
	case 1:
		step(maker, stream, part_of(maker, path, 0, at, QT_PATH_OPEN));
		if (below(maker, 2))
			synth_cut(maker->synth, stream);
		if (below(maker, 2))
			step(maker, stream,
			     part_of(maker, path, at, 0, QT_PATH_RESUMED | QT_PATH_OPEN));
		step(maker, stream,
		     part_of(maker, path, at, path->insn_count - at, QT_PATH_RESUMED));
		break;
	default:
		step(maker, stream, path);
		add_events(maker, stream, at);
	}
}

struct synth *synth_random(uint64_t seed, uint32_t streams, uint32_t steps)
{
	static const char *const names[REGISTERS] = { "x0", "x1", "x2", "x3" };
	static const char *const command[] = { "random", NULL };
	struct qt_info info = { "aarch64", command, QT_EXEC | QT_MEM | QT_VALUES | QT_REGS,
				QT_ENGINE_INLINE, 8 };
	struct maker maker = { .synth = synth_new(&info), .seed = seed };
	struct qt_trace *trace = maker.synth->trace;

	for (uint32_t i = 0; i < streams; i++)
		synth_stream(maker.synth, 100, (int32_t)(100 + i));
	synth_mapping(maker.synth, "/nonexistent/random", SYNTH_CODE, SYNTH_CODE_END);
	for (size_t i = 0; i < REGISTERS; i++) {
		struct qt_definition new = { QT_DEFINE_REGISTER, .size = 8, .name = names[i] };

		assert_non_null(catalog_define(trace, &new));
	}
	for (size_t i = 0; i < BLOCKS; i++)
		maker.paths[i] = make_path(&maker);
	for (uint32_t i = 0; i < steps; i++) {
		const struct qt_stream *stream = qt_trace_stream(trace, below(&maker, streams));

		run_block(&maker, stream);
		if (!below(&maker, 16))
			synth_cut(maker.synth, stream);
	}
	synth_feed(maker.synth);
	return maker.synth;
}

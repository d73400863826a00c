/*
 * A capture hook: trace nothing until a function is called with a given first argument, and from
 * then on only that function. Each call's first two arguments are recorded, and every function's
 * instructions are counted.
 *
 *   cc -O2 -shared -fPIC watch.c -o watch.so $(pkg-config --cflags qtrail)
 *   qtrail record --hook ./watch.so,malloc,4096 -- ./program
 *   qtrail hook
 */
#include <qtrail/hook.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const struct qt_capture *qt;
static const char *watched;
static uint64_t awaited;
static atomic_bool seen;

static const char *start(const struct qt_capture *capture, const char *const *args)
{
	if (!args[0] || !args[1])
		return "give a function and a number, as in watch.so,malloc,4096";
	qt = capture;
	watched = args[0];
	awaited = strtoull(args[1], NULL, 0);
	return NULL;
}

static void on_call(struct qt_hit *hit, void *data)
{
	uint64_t first, second;

	(void)data;
	if (!qt->read_argument(hit, 1, &first) || !qt->read_argument(hit, 2, &second))
		return;
	qt->record(hit, 0, hit->pc, first, &second, sizeof(second));
	if (first == awaited && !atomic_exchange(&seen, true))
		qt->retranslate();
}

static void translate(struct qt_hook_block *block)
{
	for (uint32_t i = 0; i < block->insn_count; i++) {
		const char *name = qt->symbol_at(block->insns[i].pc, NULL);
		bool inside = name && strcmp(name, watched) == 0;

		qt->count(block, i, name ? name : "unknown", 1);
		if (inside && qt->is_entry(block->insns[i].pc))
			qt->call(block, i, on_call, NULL);
		if (!inside || !seen)
			block->events[i] = 0;
	}
}

const struct qt_hook qt_hook_main = {
	.size = sizeof(struct qt_hook),
	.api = QT_API_VERSION,
	.start = start,
	.translate = translate,
};

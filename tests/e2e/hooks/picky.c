/* A hook for misaligned.S: keeps only the accesses at `store`, and records what they aim at. */
#include <qtrail/hook.h>
#include <stdlib.h>

static const struct qt_capture *qt;
static uint64_t store;
static uint32_t base, missing;

static const char *start(const struct qt_capture *capture, const char *const *args)
{
	qt = capture;
	store = strtoull(args[0], NULL, 0);
	base = qt->find_register("x0");
	missing = qt->find_register("no such thing");
	return NULL;
}

/* The record's number has a bit for each thing that was rightly refused. */
static void on_store(struct qt_hit *hit, void *data)
{
	uint64_t address = 0;
	uint64_t unused;
	uint32_t opcode = 0;
	uint32_t refused = (qt->read_register(hit, missing, &unused) ? 0 : 1) +
			   (qt->read_memory(hit, 8, &unused, 1) ? 0 : 2) +
			   (qt->record(hit, 0, 0, 0, data, QT_HOOK_MAX_DATA + 1) ? 0 : 4);

	qt->read_register(hit, base, &address);
	qt->read_memory(hit, hit->pc, &opcode, sizeof(opcode));
	qt->record(hit, refused, address, 0, &opcode, sizeof(opcode));
}

static void translate(struct qt_hook_block *block)
{
	for (uint32_t i = 0; i < block->insn_count; i++) {
		if (block->insns[i].pc == store)
			qt->call(block, i, on_store, NULL);
		else
			block->events[i] &= (uint8_t)~QT_MEM;
		if (block->insns[i].flow == QT_FLOW_JUMP)
			qt->count(block, i, "jumps", 2);
	}
}

const struct qt_hook qt_hook_main = { sizeof(struct qt_hook), QT_API_VERSION, start, translate };

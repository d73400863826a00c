/* An execution of a block that took no ready-made path, as one step or several. */
#include <string.h>

#include "base/array.h"
#include "live/capture/unpacker.h"
#include "wire/dataflow.h"

/* A longer instruction goes on in further steps, so that a REP makes only so many paths. */
#define INSN_MAX_SITES 64
/* Data flow is more exact if a helper's accesses stay together, and some sites begin no step. */
#define FLOW_INSN_MAX_SITES 256
#define FLOW_INSN_ROOM 1024

struct piece {
	struct path_spec spec;
	size_t first_site;
	size_t next_note, next_device;
	struct qt_site sites[PATH_MAX_SITES];
	struct qt_stack_move moves[BLOCK_MAX_INSNS];
};

/* Give @spec those of @path's moves and the @measured ones that lie within it, in @moves. */
static void merge_moves(struct path_spec *spec, const struct qt_path *path,
			const struct qt_stack_move *measured, uint32_t measured_count,
			struct qt_stack_move *moves)
{
	spec->moves = moves;
	spec->move_count = 0;
	for (uint32_t i = 0, j = 0, next = spec->first;
	     i < path->move_count || j < measured_count;) {
		bool is_fixed = j == measured_count ||
				(i < path->move_count && path->moves[i].insn < measured[j].insn);
		struct qt_stack_move move = is_fixed ? path->moves[i++] : measured[j++];

		if (move.insn < next || move.insn >= spec->first + spec->insn_count)
			continue;
		next = move.insn + 1U;
		move.insn -= spec->first;
		moves[spec->move_count++] = move;
	}
}

const struct qt_path *execution_add_move(struct unpacker *unpacker, const struct qt_path *path,
					 struct qt_stack_move move)
{
	struct qt_stack_move moves[BLOCK_MAX_INSNS];
	struct path_spec spec = {
		.block = path->block,
		.insn_count = path->insn_count,
		.site_count = path->site_count,
		.sites = path->sites,
	};

	merge_moves(&spec, path, &move, 1, moves);
	return catalog_add_path(unpacker->trace, &spec);
}

static bool has_moves(const struct qt_path *path, const struct path_spec *spec)
{
	return path->move_count == spec->move_count &&
	       (!spec->move_count ||
		memcmp(path->moves, spec->moves, spec->move_count * sizeof(*spec->moves)) == 0);
}

static const struct qt_path *find_path(struct unpacker *unpacker, const struct path_spec *spec)
{
	uint64_t hash = (uint64_t)spec->block->id << 32 | (uint32_t)spec->first << 20 |
			(uint32_t)spec->insn_count << 8 | spec->flags;

	for (uint32_t i = 0; i < spec->site_count; i++) {
		uint32_t site;

		memcpy(&site, &spec->sites[i], sizeof(site));
		hash = hash * 31 + site;
	}
	for (uint32_t i = 0; i < spec->move_count; i++)
		hash = hash * 31 + (uint32_t)spec->moves[i].change;
	const struct qt_path **slot =
		&unpacker->path_cache[(hash * 0x9e3779b97f4a7c15U >> 32) % PATH_CACHE_SIZE];
	const struct qt_path *path = *slot;

	if (!path || path->insns != spec->block->insns + spec->first ||
	    path->insn_count != spec->insn_count || path->flags != spec->flags ||
	    path->site_count != spec->site_count || !has_moves(path, spec) ||
	    memcmp(path->sites, spec->sites, spec->site_count * sizeof(*spec->sites)) != 0)
		*slot = catalog_add_path(unpacker->trace, spec);
	return *slot;
}

/* Place an event after @insn instructions and @access accesses of the step about to be added. */
static int place_event(struct unpacker *unpacker, const struct piece *piece,
		       const struct qt_event *event, uint32_t insn, size_t access)
{
	const struct path_spec *spec = &piece->spec;
	struct qt_event *added = unpacker_add_event(unpacker, event);

	if (!added)
		return -QT_ENOMEM;
	added->access += (uint32_t)access;
	if (insn > spec->insn_count ||
	    (insn && insn == spec->insn_count && !(spec->flags & (QT_PATH_FAULT | QT_PATH_OPEN))))
		added->step++;
	else
		added->insn = (uint16_t)insn;
	return 0;
}

static int place_notes(struct unpacker *unpacker, struct piece *piece, bool is_last)
{
	const struct execution *execution = &unpacker->execution;
	const struct path_spec *spec = &piece->spec;
	uint32_t shown =
		spec->insn_count + ((spec->flags & (QT_PATH_FAULT | QT_PATH_OPEN)) ? 1 : 0);

	for (; piece->next_note < execution->note_count; piece->next_note++) {
		const struct qt_event *event = &execution->notes[piece->next_note].event;
		uint32_t insn = event->insn > spec->first ? event->insn - spec->first : 0;

		if (event->kind == QT_EVENT_DEVICE)
			continue;
		if (insn >= shown && !is_last)
			break;
		size_t access = MIN_OF(event->access - MIN_OF(event->access, piece->first_site),
				       spec->site_count);

		/* A port's event follows its instruction, with all the accesses of an ins or outs.
		 */
		if (event->kind == QT_EVENT_PORT_IN || event->kind == QT_EVENT_PORT_OUT)
			access = spec->site_count;
		int err = place_event(unpacker, piece, event, MIN_OF(insn, shown), access);

		if (err)
			return err;
	}
	return 0;
}

/*
 * QEMU reports a device as it reaches it, which it also does for page tables. A note belongs to the
 * next access that it fits, and one that fits none is dropped.
 */
static const struct held_note *device_of(struct unpacker *unpacker, struct piece *piece,
					 const struct qt_site *site, uint64_t address)
{
	const struct execution *execution = &unpacker->execution;

	for (size_t i = piece->next_device; i < execution->note_count; i++) {
		const struct held_note *held = &execution->notes[i];

		if (held->event.kind == QT_EVENT_DEVICE &&
		    held->event.address - address < site->size &&
		    held->is_store == (site->flags & QT_SITE_STORE)) {
			piece->next_device = i + 1;
			return held;
		}
	}
	return NULL;
}

/* The newest event goes before those that a later access of its instruction caused. */
static void sort_newest_event(struct unpacker *unpacker)
{
	struct qt_event *event = &unpacker->events[unpacker->event_count - 1];
	struct qt_event newest = *event;

	for (; event > unpacker->events && event[-1].access > newest.access; event--)
		*event = event[-1];
	*event = newest;
}

/* An instruction that reaches a device is the last of its block to run. */
static int place_devices(struct unpacker *unpacker, struct piece *piece)
{
	const struct path_spec *spec = &piece->spec;
	const uint8_t *data = unpacker->raw.data;
	const uint64_t *addresses = (const uint64_t *)(data + unpacker->geometry->addresses);
	uint64_t *physical = (uint64_t *)(data + unpacker->geometry->physical);

	for (uint32_t i = 0; i < spec->site_count; i++) {
		const struct qt_site *site = &spec->sites[i];
		size_t access = unpacker->access_count + i;
		const struct held_note *held = NULL;

		if (spec->first + site->insn + 1U >= unpacker->execution.end &&
		    !(site->flags & SITE_OPERAND))
			held = device_of(unpacker, piece, site, addresses[access]);
		if (!held)
			continue;
		struct qt_event event = held->event;
		const struct qt_definition *device =
			qt_trace_definition(unpacker->trace, QT_DEFINE_DEVICE, event.number);

		if (event.address == addresses[access])
			physical[access] = device->value + event.value;
		event.address = 0;
		/* The instruction is under way until its last access. */
		uint32_t retired = site->insn + (i + 1 == spec->site_count);
		int err = place_event(unpacker, piece, &event, MIN_OF(retired, spec->insn_count),
				      i + 1);

		if (err)
			return err;
		sort_newest_event(unpacker);
	}
	return 0;
}

/* Close the piece before instruction @end of the block, and begin the next there. */
static int emit_piece(struct unpacker *unpacker, struct piece *piece, uint32_t end, uint32_t flags,
		      bool is_last)
{
	struct path_spec *spec = &piece->spec;

	spec->insn_count = (uint16_t)(end - spec->first);
	spec->flags |= flags;
	if (unpacker->access_count + spec->site_count > unpacker->raw.address_count)
		return -QT_ECORRUPT;
	if (unpacker->execution.note_count) {
		int err = place_notes(unpacker, piece, is_last);

		if (!err && unpacker->geometry->physical)
			err = place_devices(unpacker, piece);
		if (err)
			return err;
	}
	if (spec->insn_count || (spec->flags & ~QT_PATH_RESUMED)) {
		const struct execution *execution = &unpacker->execution;

		merge_moves(spec, execution->whole, execution->moves, execution->move_count,
			    piece->moves);
		const struct qt_path *path = find_path(unpacker, spec);

		if (!path || !ARRAY_RESERVE(unpacker->steps, unpacker->step_capacity,
					    unpacker->step_count + 1))
			return -QT_ENOMEM;
		unpacker->steps[unpacker->step_count++] = path->id;
		unpacker->insn_count += spec->insn_count;
		unpacker->access_count += spec->site_count;
	}
	piece->first_site += spec->site_count;
	spec->first = (uint16_t)end;
	spec->flags = QT_PATH_RESUMED;
	spec->site_count = 0;
	return 0;
}

int execution_emit(struct unpacker *unpacker)
{
	const struct execution *execution = &unpacker->execution;
	const struct qt_block *block = execution->whole->block;
	uint32_t shown =
		execution->end + ((execution->flags & (QT_PATH_FAULT | QT_PATH_OPEN)) ? 1 : 0);
	uint32_t insn = execution->first;
	bool has_flow = qt_trace_info(unpacker->trace)->events & QT_DATAFLOW;
	uint32_t most = has_flow ? FLOW_INSN_MAX_SITES : INSN_MAX_SITES;
	uint32_t room = has_flow ? FLOW_INSN_ROOM : INSN_MAX_SITES;
	uint32_t of_insn = 0;
	struct piece piece;

	if (execution->first > execution->end || shown > block->insn_count)
		return -QT_ECORRUPT;
	piece.first_site = piece.next_note = piece.next_device = 0;
	piece.spec = (struct path_spec){
		.block = block,
		.first = (uint16_t)execution->first,
		.flags = execution->flags & QT_PATH_RESUMED,
		.sites = piece.sites,
	};
	for (size_t i = 0; i < execution->site_count; i++) {
		struct qt_site site = execution->sites[i];
		int err = 0;

		if (site.insn < insn || site.insn >= shown)
			return -QT_ECORRUPT;
		if (site.insn != insn) {
			insn = site.insn;
			of_insn = 0;
			if (piece.spec.site_count > PATH_MAX_SITES - room)
				err = emit_piece(unpacker, &piece, insn, 0, false);
		} else if (of_insn >= (site.flags & SITE_INLINE ? room : most)) {
			of_insn = 0;
			err = emit_piece(unpacker, &piece, insn, QT_PATH_OPEN, false);
		}
		if (err)
			return err;
		site.insn -= piece.spec.first;
		piece.sites[piece.spec.site_count++] = site;
		of_insn++;
	}
	return emit_piece(unpacker, &piece, execution->end, execution->flags & ~QT_PATH_RESUMED,
			  true);
}

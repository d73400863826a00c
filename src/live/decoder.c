#include "live/decoder.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

_Static_assert((int)CUT_FAULT == QT_PATH_FAULT && (int)CUT_OPEN == QT_PATH_OPEN,
	       "flags are copied");

/* Each word is read once, because the guest can change it meanwhile. */
struct words {
	const volatile uint32_t *next, *end;
	uint32_t word; /* the one in hand; 0 after the last */
};

static void advance(struct words *words)
{
	words->word = words->next < words->end ? *words->next++ : 0;
}

struct decoder *decoder_new(struct qt_trace *trace, const struct pipe_geometry *geometry)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (decoder) {
		decoder->trace = trace;
		decoder->geometry = geometry;
	}
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	free(decoder->steps);
	free(decoder->events);
	free(decoder->notes);
	free(decoder->execution.sites);
	free(decoder->execution.notes);
	free(decoder);
}

struct qt_event *decoder_add_event(struct decoder *decoder, const struct qt_event *event)
{
	if (!ARRAY_RESERVE(decoder->events, decoder->event_capacity, decoder->event_count + 1))
		return NULL;
	struct qt_event *added = &decoder->events[decoder->event_count++];

	*added = *event;
	added->insn = 0;
	added->step = (uint32_t)decoder->step_count;
	added->access = (uint32_t)decoder->access_count;
	return added;
}

static bool resolve_name(const struct live_process *process, uint32_t *number)
{
	const struct qt_mapping *mapping = table_get(&process->mappings, *number - 1);
	const struct qt_definition *definition = table_get(&process->definitions, *number - 1);

	if (mapping || definition)
		*number = mapping ? mapping->id : definition->number;
	return mapping || definition;
}

static int read_note(struct decoder *decoder, struct held_note *held)
{
	size_t left = decoder->raw.note_bytes - decoder->note_at;
	struct note note;

	if (left < sizeof(note))
		return -QT_ECORRUPT;
	memcpy(&note, decoder->notes + decoder->note_at, sizeof(note));
	if (!note.kind || note.size > NOTE_MAX_DATA || padded(note.size) > left - sizeof(note) ||
	    (note.kind == QT_EVENT_SYSCALL && note.size != 8 * sizeof(uint64_t)) ||
	    (note.named && !resolve_name(decoder->raw.from->owner, &note.number)))
		return -QT_ECORRUPT;
	decoder->note_at += sizeof(note);
	held->is_store = note.is_store;
	held->event = (struct qt_event){
		.kind = note.kind,
		.number = note.number,
		.address = note.address,
		.value = note.value,
		.data = note.size ? decoder->notes + decoder->note_at : NULL,
		.size = note.size,
	};
	decoder->note_at += padded(note.size);
	return 0;
}

static int add_sites(struct execution *execution, const struct qt_site *sites, size_t count)
{
	if (!ARRAY_RESERVE(execution->sites, execution->site_capacity,
			   execution->site_count + count))
		return -QT_ENOMEM;
	for (size_t i = 0; i < count; i++)
		execution->sites[execution->site_count + i] = sites[i];
	execution->site_count += count;
	return 0;
}

static int hold_note(struct decoder *decoder, uint32_t insn)
{
	struct execution *execution = &decoder->execution;

	if (!ARRAY_RESERVE(execution->notes, execution->note_capacity, execution->note_count + 1))
		return -QT_ENOMEM;
	struct held_note *held = &execution->notes[execution->note_count++];
	int err = read_note(decoder, held);

	held->event.insn = (uint16_t)insn;
	held->event.access = (uint32_t)execution->site_count;
	return err;
}

static int apply_cut(struct execution *execution, uint32_t word)
{
	uint32_t flags = cut_flags(word);

	if (cut_drop(word) > execution->site_count)
		return -QT_ECORRUPT;
	execution->site_count -= cut_drop(word);
	execution->end = word_insn(word);
	execution->flags |= (flags & (CUT_FAULT | CUT_OPEN)) |
			    ((flags & CUT_ANNULLED) ? QT_PATH_ANNULLED : 0) |
			    ((flags & CUT_TAKEN) ? QT_PATH_TAKEN : 0);
	return 0;
}

/* Take the words that belong to the execution. */
static int gather(struct decoder *decoder, struct words *words)
{
	struct execution *execution = &decoder->execution;
	const struct qt_path *whole = execution->whole;

	for (;; advance(words)) {
		uint32_t word = words->word;
		struct qt_site site;
		int err;

		switch (word_kind(word)) {
		case WORD_RUN:
			if (run_first(word) + run_count(word) > whole->site_count)
				return -QT_ECORRUPT;
			err = add_sites(execution, whole->sites + run_first(word), run_count(word));
			break;
		case WORD_ACCESS:
			site = (struct qt_site){ word_insn(word), access_size(word),
						 access_is_store(word) };
			err = site_size_is_valid(site.size) ? add_sites(execution, &site, 1)
							    : -QT_ECORRUPT;
			break;
		case WORD_NOTE:
			if (word_insn(word) == BETWEEN_BLOCKS)
				return 0;
			err = hold_note(decoder, word_insn(word));
			break;
		case WORD_CUT:
			advance(words);
			return apply_cut(execution, word);
		default:
			return 0;
		}
		if (err)
			return err;
	}
}

/*
 * The block with index @block began, and made @lead accesses. A helper between two accesses splits
 * a block's sites into runs, so the usual case here is that all of them follow, in order.
 */
static int decode_execution(struct decoder *decoder, struct words *words, uint32_t block,
			    uint32_t lead, uint32_t resume)
{
	struct execution *execution = &decoder->execution;
	const struct qt_path *whole = table_get(&decoder->raw.from->owner->whole, block);

	if (!whole)
		return -QT_ECORRUPT;
	while (word_kind(words->word) == WORD_RUN && run_first(words->word) == lead &&
	       lead + run_count(words->word) <= whole->site_count) {
		lead += run_count(words->word);
		advance(words);
	}
	if (!resume && lead == whole->site_count && word_kind(words->word) == WORD_BLOCK) {
		decoder->steps[decoder->step_count++] = whole->id;
		decoder->insn_count += whole->insn_count;
		decoder->access_count += lead;
		return 0;
	}
	execution->whole = whole;
	execution->first = word_insn(resume);
	execution->end = whole->insn_count;
	execution->flags = resume_began(resume) ? QT_PATH_RESUMED : 0;
	execution->site_count = execution->note_count = 0;
	int err = add_sites(execution, whole->sites, lead);

	if (!err)
		err = gather(decoder, words);
	return err ? err : execution_emit(decoder);
}

static bool continues_block(uint32_t word)
{
	enum word_kind kind = word_kind(word);

	return kind == WORD_RUN || kind == WORD_ACCESS || kind == WORD_CUT ||
	       (kind == WORD_NOTE && word_insn(word) != BETWEEN_BLOCKS);
}

/* Nearly every word is a block that runs whole. The one in hand is a block's. */
static int decode_blocks(struct decoder *decoder, struct words *words)
{
	const struct table *table = &decoder->raw.from->owner->quick;
	const uint32_t known = table_count(table);
	void *const *quick = table_items(table);
	const volatile uint32_t *next = words->next;
	const volatile uint32_t *end = words->end;
	uint32_t *step = decoder->steps + decoder->step_count;
	uint32_t word = words->word;
	uint32_t block = word - 1;
	uint64_t insns = 0;
	uint64_t accesses = 0;

	if (block >= known)
		return -QT_ECORRUPT;
	uintptr_t last = (uintptr_t)quick[block];

	/* A block is taken only once the word after it shows that nothing more belongs to it. */
	while ((word = next < end ? *next++ : 0) - 1 < known) {
		*step++ = (uint32_t)last;
		insns += (uint16_t)(last >> 32);
		accesses += last >> 48;
		block = word - 1;
		last = (uintptr_t)quick[block];
	}
	bool more = continues_block(word);

	if (!more) {
		*step++ = (uint32_t)last;
		insns += (uint16_t)(last >> 32);
		accesses += last >> 48;
	}
	decoder->step_count = (size_t)(step - decoder->steps);
	decoder->insn_count += insns;
	decoder->access_count += accesses;
	words->next = next;
	words->word = word;
	return more ? decode_execution(decoder, words, block, (uint32_t)(last >> 48), 0) : 0;
}

static int decode_word(struct decoder *decoder, struct words *words)
{
	uint32_t word = words->word;
	struct held_note held;

	if (!ARRAY_RESERVE(decoder->steps, decoder->step_capacity,
			   decoder->step_count + (size_t)(words->end - words->next) + 1))
		return -QT_ENOMEM;
	if (word_kind(word) == WORD_BLOCK)
		return decode_blocks(decoder, words);
	advance(words);
	if (word_kind(word) == WORD_RESUME) {
		uint32_t block = words->word - 1;

		advance(words);
		return decode_execution(decoder, words, block, 0, word);
	}
	if (word_kind(word) != WORD_NOTE || read_note(decoder, &held))
		return -QT_ECORRUPT;
	/* A device that is reached between blocks, as by an exception's entry, has no access. */
	if (held.event.kind == QT_EVENT_DEVICE)
		return 0;
	return decoder_add_event(decoder, &held.event) ? 0 : -QT_ENOMEM;
}

static const uint64_t *column(const struct decoder *decoder, uint32_t offset)
{
	return offset && decoder->geometry->address_room
		       ? (const uint64_t *)(decoder->raw.data + offset)
		       : NULL;
}

static void fill_chunk(struct decoder *decoder)
{
	const struct raw_chunk *raw = &decoder->raw;
	struct qt_chunk *chunk = &decoder->parcel.chunk;

	*chunk = (struct qt_chunk){
		.trace = decoder->trace,
		.stream = raw->from->stream,
		.stamp = raw->stamp,
		.insn_count = decoder->insn_count,
		.address_space = raw->address_space,
		.next_pc = raw->next_pc,
		.step_count = (uint32_t)decoder->step_count,
		.steps = decoder->steps,
		.access_count = (uint32_t)decoder->access_count,
		.event_count = (uint32_t)decoder->event_count,
		.addresses = column(decoder, decoder->geometry->addresses),
		.values = column(decoder, decoder->geometry->values),
		.values_high = column(decoder, decoder->geometry->values_high),
		.physical = qt_trace_info(decoder->trace)->system
				    ? column(decoder, decoder->geometry->physical)
				    : NULL,
		.events = decoder->events,
	};
	chunk->paths = catalog_paths(decoder->trace, &chunk->path_count);
}

static int decode(struct decoder *decoder)
{
	const struct raw_chunk *raw = &decoder->raw;
	const volatile uint32_t *first = (const volatile uint32_t *)raw->data;
	struct words words = { first, first + raw->word_count };

	decoder->step_count = decoder->event_count = decoder->note_at = 0;
	decoder->insn_count = decoder->access_count = 0;
	if (!ARRAY_RESERVE(decoder->notes, decoder->note_capacity, (size_t)raw->note_bytes + 1))
		return -QT_ENOMEM;
	memcpy(decoder->notes, raw->data + decoder->geometry->notes, raw->note_bytes);
	for (advance(&words); words.word;) {
		int err = decode_word(decoder, &words);

		if (err)
			return err;
	}
	if (words.next != words.end || decoder->access_count > raw->address_count ||
	    (raw->header && decoder->access_count != raw->address_count))
		return -QT_ECORRUPT;
	if (!raw->header &&
	    !decoder_add_event(decoder, &(struct qt_event){ QT_EVENT_END, .number = raw->end }))
		return -QT_ENOMEM;
	fill_chunk(decoder);
	return 0;
}

int decoder_run(struct decoder *decoder, struct qt_error *error)
{
	int err = decode(decoder);

	if (err == -QT_ECORRUPT)
		return wire_damaged(error, "records that do not fit their blocks");
	return err ? qt_fail(error, QT_ENOMEM, "out of memory") : 0;
}

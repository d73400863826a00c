#include "tools/lockstep/places.h"

#include <string.h>

/* Streams that have not touched the stack after this many addresses have another one. */
#define TRIES 1024

static bool holds(const struct qt_mapping *mapping, uint64_t address)
{
	return address >= mapping->start && address < mapping->end;
}

/* Two builds of a program may have different names. Through a link, it is still mapped first. */
static bool is_program(const struct qt_mapping *mapping)
{
	const char *program = mapping->process->program;
	const char *slash = strrchr(program, '/');

	return mapping->module && (mapping->module->id == 0 ||
				   strcmp(mapping->name, slash ? slash + 1 : program) == 0);
}

static bool correspond(const struct qt_mapping *a, const struct qt_mapping *b, uint64_t delta)
{
	if (!a->module != !b->module)
		return false;
	if (strcmp(a->name, b->name) != 0 && !(is_program(a) && is_program(b)))
		return false;
	return delta == (a->module ? b->bias - a->bias : b->start - a->start);
}

static bool shifts(const struct shift *shift, uint64_t a, uint64_t b)
{
	return a - shift->start < shift->size && b - a == shift->delta;
}

/* Any mapping may serve, not just the latest: a file knows of later ones than a live guest does. */
static bool has_partner(const struct qt_trace *trace, const struct qt_mapping *mapping, uint64_t a,
			uint64_t b)
{
	const struct qt_mapping *other;

	for (uint32_t id = 0; (other = qt_trace_mapping(trace, id)); id++) {
		if (holds(other, b) && correspond(mapping, other, b - a))
			return true;
	}
	return false;
}

bool places_search(struct places *places, uint64_t a, uint64_t b)
{
	const struct qt_mapping *mapping;

	if (shifts(&places->stack, a, b))
		return true;
	for (size_t i = 0; i < SHIFTS; i++) {
		if (shifts(&places->recent[i], a, b))
			return true;
	}
	for (uint32_t id = 0; (mapping = qt_trace_mapping(places->traces[0], id)); id++) {
		if (holds(mapping, a) && has_partner(places->traces[1], mapping, a, b)) {
			places->recent[places->next++ % SHIFTS] =
				(struct shift){ mapping->start, mapping->end - mapping->start,
						b - a };
			return true;
		}
	}
	return false;
}

static const struct qt_mapping *stack_at(const struct qt_trace *trace, uint64_t address)
{
	const struct qt_mapping *mapping;

	for (uint32_t id = 0; (mapping = qt_trace_mapping(trace, id)); id++) {
		if (holds(mapping, address) && strcmp(mapping->name, "[stack]") == 0)
			break;
	}
	return mapping;
}

void places_learn(struct places *places, uint64_t a, uint64_t b)
{
	if (places->tries == TRIES)
		return;
	const struct qt_mapping *stack = stack_at(places->traces[0], a);

	places->tries++;
	if (stack && stack_at(places->traces[1], b)) {
		places->stack = (struct shift){ stack->start, stack->end - stack->start, b - a };
		places->tries = TRIES;
	}
}

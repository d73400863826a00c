#include "probe/trigger.h"

#include "probe/syntax.h"

#define SPACES " \t\r\n"
#define USUAL_ENTRIES 2048
#define FEWEST_ENTRIES 128
#define MOST_ENTRIES 131072

static const char *const commands[] = { "traceon",	 "traceoff",   "enable_event",
					"disable_event", "stacktrace", "hist" };
static const char *const modifiers[] = { "", "hex", "sym", "sym-offset", "log2", "execname" };

static int index_of(struct span word, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (span_is(word, names[i]))
			return (int)i;
	}
	return -1;
}

static bool parse_column(const struct parser *parser, const struct probe *probe, struct span text,
			 struct hist_column *column)
{
	struct span name = span_next(&text, '.');
	int modifier = index_of(text, modifiers, QT_COUNT(modifiers));

	if (!span_copy(name, column->name, sizeof(column->name)) ||
	    !field_find(probe, name.at, span_length(name), &column->field))
		return complain(parser, name.at, "Couldn't find field");
	if (column->field.kind == FIELD_ARRAY)
		return complain(parser, name.at, "An array cannot be a key or a value");
	if (modifier < 0 || (modifier && column->field.kind != FIELD_NUMBER) ||
	    (modifier == HIST_EXECNAME && !span_is(name, "common_pid")))
		return complain(parser, text.at, "Invalid field modifier");
	column->modifier = (uint8_t)modifier;
	column->size = column->field.kind == FIELD_NUMBER ? sizeof(uint64_t) : HIST_TEXT_SIZE;
	return true;
}

static bool parse_keys(const struct parser *parser, const struct probe *probe, struct span list,
		       struct hist_spec *hist)
{
	do {
		struct span text = span_next(&list, ',');

		if (hist->key_count == HIST_MAX_KEYS)
			return complain(parser, text.at, "Too many keys");
		struct hist_column *key = &hist->keys[hist->key_count++];

		if (span_is(text, "stacktrace") || span_is(text, "common_stacktrace")) {
			span_copy(text, key->name, sizeof(key->name));
			key->modifier = HIST_STACK;
			key->size = HIST_FRAMES * sizeof(uint64_t);
			hist->has_stack = true;
		} else if (!parse_column(parser, probe, text, key)) {
			return false;
		}
		key->offset = (uint16_t)hist->key_size;
		hist->key_size += key->size;
	} while (list.at < list.end);
	return true;
}

static bool parse_values(const struct parser *parser, const struct probe *probe, struct span list,
			 struct hist_spec *hist)
{
	do {
		struct span text = span_next(&list, ',');

		if (span_is(text, "hitcount"))
			continue;
		if (hist->value_count == HIST_MAX_VALUES)
			return complain(parser, text.at, "Too many values");
		struct hist_column *value = &hist->values[hist->value_count++];

		if (!parse_column(parser, probe, text, value))
			return false;
		if (value->field.kind != FIELD_NUMBER || value->modifier > HIST_HEX)
			return complain(parser, text.at, "A value must be a plain number");
	} while (list.at < list.end);
	return true;
}

static int column_named(struct span name, const struct hist_column *columns, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (span_is(name, columns[i].name))
			return (int)i;
	}
	return -1;
}

static bool parse_sorts(const struct parser *parser, struct span list, struct hist_spec *hist)
{
	hist->sort_count = 0;
	do {
		struct span order = span_next(&list, ',');
		struct span name = span_next(&order, '.');
		int value = column_named(name, hist->values, hist->value_count);
		int key = column_named(name, hist->keys, hist->key_count);

		if (hist->sort_count == HIST_MAX_SORTS)
			return complain(parser, name.at, "Too many sort fields (Max = 2)");
		if (value < 0 && key < 0)
			return complain(parser, name.at, "Sort field must be a key or a val");
		if (order.at < order.end && !span_is(order, "descending") &&
		    !span_is(order, "ascending"))
			return complain(parser, order.at, "Invalid sort modifier");
		hist->sorts[hist->sort_count].by_key = value < 0;
		hist->sorts[hist->sort_count].index = (uint8_t)(value < 0 ? key : value);
		hist->sorts[hist->sort_count++].descending = span_is(order, "descending");
	} while (list.at < list.end);
	return true;
}

static bool parse_size(const struct parser *parser, struct span text, struct hist_spec *hist)
{
	uint64_t size;

	if (!span_number(text, 0, &size) || size <= FEWEST_ENTRIES / 2 || size > MOST_ENTRIES)
		return complain(parser, text.at, "The size must be from 128 to 131072");
	for (hist->size = FEWEST_ENTRIES; hist->size < size;)
		hist->size *= 2;
	return true;
}

static bool parse_setting(const struct parser *parser, const struct probe *probe, struct span part,
			  struct trigger_spec *spec)
{
	struct hist_spec *hist = &spec->hist;

	if (span_take(&part, "keys=") || span_take(&part, "key="))
		return parse_keys(parser, probe, part, hist);
	if (span_take(&part, "vals=") || span_take(&part, "val=") || span_take(&part, "values="))
		return parse_values(parser, probe, part, hist);
	if (span_take(&part, "size="))
		return parse_size(parser, part, hist);
	if (span_take(&part, "name="))
		return (span_is_name(part, "") &&
			span_copy(part, hist->name, sizeof(hist->name))) ||
		       complain(parser, part.at, "Invalid histogram name");
	if (span_is(part, "pause"))
		spec->pauses = true;
	else if (span_is(part, "cont") || span_is(part, "continue"))
		spec->continues = true;
	else if (span_is(part, "clear"))
		spec->clears = true;
	else
		return complain(parser, part.at, "Unknown histogram attribute");
	return true;
}

static bool parse_hist(const struct parser *parser, const struct probe *probe, struct span rest,
		       struct trigger_spec *spec)
{
	struct hist_spec *hist = &spec->hist;
	struct span sorts = { 0 };

	*hist = (struct hist_spec){ .value_count = 1,
				    .sort_count = 1,
				    .size = USUAL_ENTRIES,
				    .values = { { "hitcount" } } };
	while (rest.at < rest.end) {
		struct span part = span_next(&rest, ':');

		if (span_take(&part, "sort="))
			sorts = part;
		else if (!parse_setting(parser, probe, part, spec))
			return false;
	}
	if (!hist->key_count)
		return complain(parser, rest.end, "A histogram needs keys");
	return !sorts.at || parse_sorts(parser, sorts, hist);
}

static bool parse_command(const struct parser *parser, const struct probe *probe, struct span rest,
			  struct trigger_spec *spec)
{
	struct span name = span_next(&rest, ':');
	int command = index_of(name, commands, QT_COUNT(commands));
	uint64_t count = TRIGGER_UNLIMITED;

	if (command < 0)
		return complain(parser, name.at,
				"The commands are traceon, traceoff, enable_event, disable_event, "
				"stacktrace and hist");
	spec->command = (enum trigger_command)command;
	if (command == TRIGGER_HIST)
		return parse_hist(parser, probe, rest, spec);
	if ((command == TRIGGER_ENABLE || command == TRIGGER_DISABLE) &&
	    (!span_copy(span_next(&rest, ':'), spec->group, sizeof(spec->group)) ||
	     !span_copy(span_next(&rest, ':'), spec->event, sizeof(spec->event)) ||
	     !spec->group[0] || !spec->event[0]))
		return complain(parser, name.end, "GROUP:EVENT must follow");
	if (rest.at < rest.end && !span_is(rest, "unlimited") &&
	    (!span_number(rest, 0, &count) || count > TRIGGER_UNLIMITED))
		return complain(parser, rest.at, "Invalid count");
	spec->count = (int64_t)count;
	return true;
}

bool trigger_parse(struct trigger_spec *spec, const struct probe *probe, const char *text,
		   struct complaint *complaint)
{
	const struct parser parser = { text, complaint };
	const char *start = text + strspn(text, SPACES);
	struct span command = { start, start + strcspn(start, SPACES) };
	const char *rest = command.end + strspn(command.end, SPACES);

	*spec = (struct trigger_spec){ .count = TRIGGER_UNLIMITED };
	spec->removes = span_take(&command, "!");
	if (!parse_command(&parser, probe, command, spec))
		return false;
	if (!*rest)
		return true;
	if (strncmp(rest, "if", 2) != 0 || !rest[2] || !strchr(SPACES, rest[2]))
		return complain(&parser, rest, "Only `if FILTER` may follow the command");
	spec->filter = rest + 2 + strspn(rest + 2, SPACES);
	return true;
}

static void print_columns(const char *title, const struct hist_column *columns, uint32_t count,
			  FILE *out)
{
	for (uint32_t i = 0; i < count; i++) {
		fprintf(out, "%s%s", i ? "," : title, columns[i].name);
		if (columns[i].modifier != HIST_PLAIN && columns[i].modifier != HIST_STACK)
			fprintf(out, ".%s", modifiers[columns[i].modifier]);
	}
}

void trigger_print(const struct trigger_spec *spec, FILE *out)
{
	const struct hist_spec *hist = &spec->hist;

	fputs(commands[spec->command], out);
	if (spec->event[0])
		fprintf(out, ":%s:%s", spec->group, spec->event);
	if (spec->command != TRIGGER_HIST)
		return;
	if (hist->name[0])
		fprintf(out, ":name=%s", hist->name);
	print_columns(":keys=", hist->keys, hist->key_count, out);
	print_columns(":vals=", hist->values, hist->value_count, out);
	for (uint32_t i = 0; i < hist->sort_count; i++) {
		const struct hist_column *columns =
			hist->sorts[i].by_key ? hist->keys : hist->values;

		fprintf(out, "%s%s%s", i ? "," : ":sort=", columns[hist->sorts[i].index].name,
			hist->sorts[i].descending ? ".descending" : "");
	}
	fprintf(out, ":size=%u", hist->size);
}

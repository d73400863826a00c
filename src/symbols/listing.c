#include "symbols/listing.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

/* A listing does not say where a section ends, so a symbol reaches this far at most. */
#define LONGEST_SYMBOL (1 << 20)

static char *skip_spaces(char *text)
{
	return text + strspn(text, " \t");
}

static bool take_hex(char **text, uint64_t *out)
{
	char *end;

	if (!isxdigit((unsigned char)**text))
		return false;
	*out = strtoull(*text, &end, 16);
	*text = skip_spaces(end);
	return *text != end;
}

static bool is_type(const char *text)
{
	return text[0] && (text[1] == ' ' || text[1] == '\t');
}

/* ADDRESS [SIZE] TYPE NAME, and in kallsyms [MODULE]. Returns the type, or 0. */
static char parse_line(char *line, struct qt_symbol *out)
{
	if (!take_hex(&line, &out->address) || (!is_type(line) && !take_hex(&line, &out->size)) ||
	    !is_type(line))
		return 0;
	char *name = skip_spaces(line + 1);
	char *module = strrchr(name, '[');

	if (module && module > name && isblank((unsigned char)module[-1]) &&
	    !strpbrk(module, " :")) {
		while (isblank((unsigned char)module[-1]))
			module--;
		*module = '\0';
	}
	out->linkage_name = name;
	return line[0];
}

static void add_line(struct symtab *table, struct symbol *symbol, char type)
{
	const char *name = symbol->public.linkage_name;
	uint64_t address = symbol->public.address;
	/* kallsyms calls x86's per-CPU variables absolute, and probes need the one with the task.
	 */
	bool is_task = type == 'A' && (!strcmp(name, "current_task") || !strcmp(name, "pcpu_hot"));

	if ((strchr("aAnNU?", type) && !is_task) || name[0] == '$' || strncmp(name, ".L", 2) == 0)
		return;
	symbol->public.linkage_name = arena_text(&table->names, name);
	symbol->public.flags = strchr("tTwWi", type) ? QT_SYMBOL_CODE : 0;
	symbol->limit = address + MIN_OF(is_task ? 1 : LONGEST_SYMBOL, UINT64_MAX - address);
	symbol->binding = isupper((unsigned char)type) ? BINDING_GLOBAL : BINDING_LOCAL;
	symtab_add(table, symbol);
}

static int read_lines(const char *path, struct text *text, struct symtab *table,
		      struct qt_error *error)
{
	for (char *line; (line = text_line(text));) {
		struct symbol symbol = { 0 };

		/* nm gives no address for what a file leaves undefined. */
		if (line[0] == '#' || (is_type(line) && strchr("Uwv", line[0])))
			continue;
		char type = parse_line(line, &symbol.public);

		if (!type)
			return qt_fail(
				error, QT_EINVAL,
				"%s:%u: expected ADDRESS TYPE NAME; symbols come from an ELF "
				"file, a System.map or a copy of /proc/kallsyms",
				path, text->line);
		add_line(table, &symbol, type);
	}
	return 0;
}

static uint64_t find_base(const struct symtab *table)
{
	uint64_t first_code = UINT64_MAX;
	uint64_t marked = UINT64_MAX;

	for (size_t i = 0; i < table->count; i++) {
		const struct qt_symbol *symbol = &table->all[i].public;

		if (strcmp(symbol->linkage_name, "_text") == 0 ||
		    strcmp(symbol->linkage_name, "_stext") == 0)
			marked = MIN_OF(marked, symbol->address);
		if (symbol->flags & QT_SYMBOL_CODE)
			first_code = MIN_OF(first_code, symbol->address);
	}
	if (marked != UINT64_MAX)
		return marked;
	return first_code != UINT64_MAX ? first_code : 0;
}

int listing_read(const char *path, struct symtab *table, uint64_t *base, struct qt_error *error)
{
	struct text text;
	uint64_t any_address = 0;
	int err = text_read(path, &text, error);

	if (err == -QT_EINVAL)
		return qt_fail(error, err, "%s is neither an ELF file nor a list of symbols", path);
	if (!err)
		err = read_lines(path, &text, table, error);
	text_free(&text);
	for (size_t i = 0; i < table->count; i++)
		any_address |= table->all[i].public.address;
	if (!err && table->count > 1 && !any_address)
		return qt_fail(error, QT_EINVAL,
			       "every address in %s is 0; read /proc/kallsyms as root", path);
	*base = find_base(table);
	return err;
}

#include "arch/aarch64_text.h"

#include <stdio.h>

#include "arch/family.h"

#define ZERO 31

struct name {
	char text[8];
};

static struct name general(bool wide, unsigned number)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%c%u", wide ? 'x' : 'w', number % 32);
	if (number == ZERO)
		snprintf(name.text + 1, sizeof(name.text) - 1, "zr");
	return name;
}

static struct name base(uint32_t code)
{
	return bits(code, 5, 5) == ZERO ? (struct name){ "sp" } : general(true, bits(code, 5, 5));
}

static struct name suffix(uint32_t code, unsigned acquire_bit, unsigned release_bit)
{
	static const char *const widths[] = { "b", "h", "", "" };
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s%s%s", bits(code, acquire_bit, 1) ? "a" : "",
		 bits(code, release_bit, 1) ? "l" : "", widths[code >> 30]);
	return name;
}

static void write_hint(uint32_t code, char *text, size_t size)
{
	static const char *const names[] = {
		[7] = "xpaclri",    [8] = "pacia1716", [10] = "pacib1716", [12] = "autia1716",
		[14] = "autib1716", [20] = "csdb",     [24] = "paciaz",	   [25] = "paciasp",
		[26] = "pacibz",    [27] = "pacibsp",  [28] = "autiaz",	   [29] = "autiasp",
		[30] = "autibz",    [31] = "autibsp",  [32] = "bti",	   [34] = "bti c",
		[36] = "bti j",	    [38] = "bti jc",
	};
	unsigned number = bits(code, 5, 7);

	if (number < QT_COUNT(names) && names[number])
		snprintf(text, size, "%s", names[number]);
}

static void write_compare_and_swap(uint32_t code, char *text, size_t size)
{
	unsigned expected = bits(code, 16, 5), next = bits(code, 0, 5);
	bool pair = !bits(code, 23, 1), wide = pair ? bits(code, 30, 1) : code >> 30 == 3;

	if (!pair)
		snprintf(text, size, "cas%s %s, %s, [%s]", suffix(code, 22, 15).text,
			 general(wide, expected).text, general(wide, next).text, base(code).text);
	else if (expected % 2 == 0 && next % 2 == 0)
		snprintf(text, size, "casp%s %s, %s, %s, %s, [%s]",
			 suffix(code | 1U << 31, 22, 15).text, general(wide, expected).text,
			 general(wide, expected + 1).text, general(wide, next).text,
			 general(wide, next + 1).text, base(code).text);
}

static void write_atomic(uint32_t code, char *text, size_t size)
{
	static const char *const names[] = { "ldadd",  "ldclr",	 "ldeor",  "ldset", "ldsmax",
					     "ldsmin", "ldumax", "ldumin", "swp" };
	unsigned operation = bits(code, 12, 4);
	bool wide = code >> 30 == 3;
	struct name source = general(wide, bits(code, 16, 5));
	struct name result = general(wide, bits(code, 0, 5));
	struct name ending = suffix(code, 23, 22);

	if (matches(code, 0x3ffffc00, 0x38bfc000))
		snprintf(text, size, "ldapr%s %s, [%s]", ending.text + 1, result.text,
			 base(code).text);
	else if (operation < 8 && bits(code, 0, 5) == ZERO && !bits(code, 23, 1))
		snprintf(text, size, "st%s%s %s, [%s]", names[operation] + 2, ending.text,
			 source.text, base(code).text);
	else if (operation < QT_COUNT(names))
		snprintf(text, size, "%s%s %s, %s, [%s]", names[operation], ending.text,
			 source.text, result.text, base(code).text);
}

/* Each comes in three stages: prologue, main and epilogue. */
static void write_copy_or_fill(uint32_t code, char *text, size_t size)
{
	struct name to = general(true, bits(code, 0, 5)), from = general(true, bits(code, 16, 5));
	struct name count = general(true, bits(code, 5, 5));
	bool variant = bits(code, 26, 1);

	if (bits(code, 22, 2) < 3 && !bits(code, 12, 4))
		snprintf(text, size, "cpy%s%c [%s]!, [%s]!, %s!", variant ? "" : "f",
			 "pme"[bits(code, 22, 2)], to.text, from.text, count.text);
	else if (bits(code, 22, 2) == 3 && bits(code, 14, 2) < 3 && !bits(code, 12, 2))
		snprintf(text, size, "set%s%c [%s]!, %s!, %s", variant ? "g" : "",
			 "pme"[bits(code, 14, 2)], to.text, count.text, from.text);
}

void aarch64_newer_text(uint32_t code, char *text, size_t size)
{
	if (matches(code, 0xfffff01f, 0xd503201f))
		write_hint(code, text, size);
	else if (matches(code, 0xfffffbff, 0xd65f0bff))
		snprintf(text, size, "reta%c", bits(code, 10, 1) ? 'b' : 'a');
	else if (matches(code, 0x3fa07c00, 0x08a07c00) || matches(code, 0xbfa07c00, 0x08207c00))
		write_compare_and_swap(code, text, size);
	else if (matches(code, 0x3f200c00, 0x38200000))
		write_atomic(code, text, size);
	else if (matches(code, 0xfb200c00, 0x19000400))
		write_copy_or_fill(code, text, size);
}

/* Sizes and counts as people write them. */
#include <qtrail/base.h>

#include <ctype.h>
#include <string.h>
#include <strings.h>

static int digit_value(char c, unsigned base)
{
	int lower = tolower((unsigned char)c);

	if (lower >= '0' && lower <= '9')
		return lower - '0';
	return base == 16 && lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* Our tables print 1,234,567, and people paste it. Any other comma may be a decimal one. */
static bool is_separator(const char *text, unsigned base)
{
	if (*text == '_')
		return digit_value(text[1], base) >= 0;
	return *text == ',' && base == 10 && strspn(text + 1, "0123456789") == 3 &&
	       (text[4] == ',' || !text[4]);
}

/* Append digits to *value, and return how many there were, or -1 on overflow. */
static int read_digits(const char **text, unsigned base, uint64_t *value)
{
	int count = 0;

	for (;; (*text)++) {
		if (count && is_separator(*text, base))
			continue;
		int digit = digit_value(**text, base);

		if (digit < 0)
			return count;
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, (unsigned)digit, value))
			return -1;
		count++;
	}
}

/* What the suffix multiplies by, or 0 if it is none. */
static uint64_t suffix_factor(const char *suffix, uint64_t bare_unit)
{
	static const char prefixes[] = "KMGT";

	if (!*suffix || (bare_unit == 1024 && strcasecmp(suffix, "B") == 0))
		return 1;
	const char *prefix = strchr(prefixes, toupper((unsigned char)*suffix));
	uint64_t unit = bare_unit;
	uint64_t factor = 1;

	if (!prefix)
		return 0;
	if (strcasecmp(suffix + 1, "iB") == 0 || strcasecmp(suffix + 1, "i") == 0)
		unit = 1024;
	else if (suffix[1] && (bare_unit != 1024 || strcasecmp(suffix + 1, "B") != 0))
		return 0;
	for (const char *p = prefixes; p <= prefix; p++)
		factor *= unit;
	return factor;
}

static int parse(const char *text, uint64_t bare_unit, uint64_t *out)
{
	uint64_t value = 0;
	uint64_t exponent = 0;
	int decimals = 0;
	bool hex = strncasecmp(text, "0x", 2) == 0;

	text += hex ? 2 : 0;
	if (read_digits(&text, hex ? 16 : 10, &value) <= 0)
		return -QT_EINVAL;
	if (!hex && *text == '.') {
		text++;
		decimals = read_digits(&text, 10, &value);
		if (decimals <= 0)
			return -QT_EINVAL;
	}
	if (!hex && (*text == 'e' || *text == 'E')) {
		text++;
		if (read_digits(&text, 10, &exponent) <= 0 || exponent > 30)
			return -QT_EINVAL;
	}
	uint64_t factor = suffix_factor(text, bare_unit);

	if (!factor || __builtin_mul_overflow(value, factor, &value))
		return -QT_EINVAL;
	for (int power = (int)exponent - decimals; power; power += power > 0 ? -1 : 1) {
		if (power > 0 ? __builtin_mul_overflow(value, 10, &value) : value % 10 != 0)
			return -QT_EINVAL;
		if (power < 0)
			value /= 10;
	}
	*out = value;
	return 0;
}

int qt_parse_size(const char *text, uint64_t *out)
{
	return parse(text, 1024, out);
}

int qt_parse_count(const char *text, uint64_t *out)
{
	return parse(text, 1000, out);
}

/*
 * The few conversions that disassemblers use, at a tenth of printf()'s cost. A
 * trace of RISC-V or LoongArch has QEMU's text for each instruction.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#define TEXT_ROOM 256
#define NUMBER_ROOM 24
#define PADDED_STRING "-9s"
#define PADDED_WIDTH 9

static inline char *put_number(char *at, uint64_t value, unsigned base)
{
    char digits[NUMBER_ROOM];
    int count = 0;

    do {
        digits[count++] = "0123456789abcdef"[value % base];
    } while (value /= base);
    while (count) {
        *at++ = digits[--count];
    }
    return at;
}

/* Returns the end of the text, or NULL if printf() must make it. */
static char *format_simply(char text[TEXT_ROOM], const char *fmt, va_list va)
{
    char *at = text, *limit = text + TEXT_ROOM - NUMBER_ROOM;

    for (; *fmt && at < limit; fmt++) {
        if (*fmt != '%') {
            *at++ = *fmt;
        } else if (*++fmt == 'd') {
            int64_t value = va_arg(va, int);

            *at = '-';
            at = put_number(at + (value < 0), ABS(value), 10);
        } else if (*fmt == 'x') {
            at = put_number(at, va_arg(va, unsigned), 16);
        } else if (fmt[0] == 'l' && fmt[1] == 'x') {
            at = put_number(at, va_arg(va, unsigned long), 16);
            fmt++;
        } else if (*fmt == 's' || strstart(fmt, PADDED_STRING, NULL)) {
            const char *string = va_arg(va, const char *);
            char *padded = *fmt == 's' ? at : at + PADDED_WIDTH;

            if (!string || strlen(string) > limit - at) {
                return NULL;
            }
            for (at = stpcpy(at, string); at < padded; at++) {
                *at = ' ';
            }
            fmt += *fmt == 's' ? 0 : strlen(PADDED_STRING) - 1;
        } else {
            return NULL;
        }
    }
    return *fmt ? NULL : at;
}

static void G_GNUC_PRINTF(2, 0)
append_formatted(GString *string, const char *fmt, va_list va)
{
    char text[TEXT_ROOM], *end;
    va_list again;

    va_copy(again, va);
    end = format_simply(text, fmt, va);
    if (end) {
        g_string_append_len(string, text, end - text);
    } else {
        g_string_append_vprintf(string, fmt, again);
    }
    va_end(again);
}

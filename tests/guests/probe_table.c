/* For the table of definitions, on x86-64: f+8 is an instruction, and f+1 is not. */
#include "guest.h"

const uint32_t jiffies[2] = { 1, 77 };

long f(const void *data, const char *const *texts, long number);

__asm__(".globl f\n"
	".type f, @function\n"
	"f:	movl $-5, %eax\n"
	"	cltq\n"
	"	nop\n"
	"	ret\n"
	".size f, . - f\n");

int main(void)
{
	static const char *const texts[] = { "a", "b", "c" };
	static const struct {
		uint8_t bytes[16];
		const char *text;
	} data = { { [4] = 0xbf }, "deep" };
	uint8_t *pad = __builtin_alloca(64);

	__asm__ volatile("" : : "r"(pad) : "memory");
	return f(&data, texts, 'Z') + 5;
}

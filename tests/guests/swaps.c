/* Compares and swaps for ever. On most guests each is a load and a conditional store. */
int main(void)
{
	static int word;
	static volatile int seen[256];

	for (unsigned turn = 0;; turn++) {
		int expected = (int)turn;

#ifdef __aarch64__
		/* The compiler would choose a single instruction. This lingers between the two. */
		__asm__ volatile("1: ldxr %w0, %1; mov w9, 20; 2: subs w9, w9, 1; b.ne 2b;"
				 "stxr w9, %w2, %1; cbnz w9, 1b"
				 : "=&r"(expected), "+Q"(word)
				 : "r"(turn + 1)
				 : "x9", "cc");
#else
		__atomic_compare_exchange_n(&word, &expected, (int)(turn + 1), 0, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST);
#endif
		seen[turn % 256] = expected;
		if (turn % 7 == 0)
			seen[3]++;
	}
}

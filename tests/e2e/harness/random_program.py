"""Seeded random C programs: branches, loops, jump tables, calls, accesses of each width, faults."""

import random

FUNCTIONS = 12
ARRAYS = {"u8": "uint8_t", "s8": "int8_t", "u16": "uint16_t", "s16": "int16_t", "u32": "uint32_t",
          "u64": "uint64_t"}

PROGRAM = """\
#include <setjmp.h>
#include "guest.h"

{arrays}
static sigjmp_buf recovery;
static uint32_t shared;
static int fuel;
uint32_t *volatile nowhere;
extern uint32_t (*const table[])(uint32_t, uint32_t);

{functions}
uint32_t (*const table[])(uint32_t, uint32_t) = {{ {names} }};

static void recover(int signal)
{{
    siglongjmp(recovery, 1);
}}

int main(void)
{{
    static uint32_t sum, lap;

    signal(SIGSEGV, recover);
    sigsetjmp(recovery, 1);
    while (++lap < 120) {{
        fuel = 6;
        sum += table[lap % {count}](sum, lap * 2654435761U);
    }}
    printf("%x\\n", sum);
    return 0;
}}
"""


class Writer(random.Random):
    def cell(self):
        return f"{self.choice(list(ARRAYS))}[{self.expression(1)} % 64]"

    def expression(self, depth):
        if not depth:
            return self.choice(["a", "b", f"{self.getrandbits(self.choice([3, 12, 32]))}U"])
        left, right = self.expression(depth - 1), self.expression(depth - 1)
        if depth > 1 and self.random() < 0.5:
            right = f"(uint32_t){self.cell()}"
        return self.choice([
            f"({left} {self.choice('+-*^|&')} {right})",
            f"({left} {self.choice(['<<', '>>'])} {right} % 32)",
            f"({left} / ({right} | 1))",
            f"({left} < {right} ? a : b)",
        ])

    def block(self, depth):
        return "{\n" + "\n".join(self.statement(depth) for _ in range(self.randint(1, 3))) + "\n}"

    def statement(self, depth):
        value, variable = self.expression(2), self.choice("ab")
        if not depth:
            return self.choice([
                f"{variable} += {value};",
                f"{self.cell()} = {value};",
                f"{self.cell()} += {value};",
                f"{variable} ^= __atomic_fetch_add(&shared, {value}, __ATOMIC_RELAXED);",
                f"if (fuel-- > 0) {variable} += table[{value} % {FUNCTIONS}](b, a);",
                f"if ((a ^ b) % 97 == 5) *nowhere = {value};",
            ])
        depth -= 1
        shape = self.randrange(4)
        if shape == 0:
            return f"if ({value} & 4) {self.block(depth)} else {self.block(depth)}"
        if shape == 1:
            return f"for (int i = {value} % 6; i--;) {self.block(depth)}"
        if shape == 2:
            cases = "".join(f"case {number}: {self.statement(0)} {self.choice(['', 'break;'])}\n"
                            for number in range(6))
            return f"switch ({value} % 7) {{\n{cases}}}"
        return self.block(depth)


def random_program(seed):
    writer = Writer(seed)
    names = [f"step{number}" for number in range(FUNCTIONS)]
    return PROGRAM.format(
        arrays="\n".join(f"volatile {kind} {name}[64];" for name, kind in ARRAYS.items()),
        functions="".join(f"KEPT uint32_t {name}(uint32_t a, uint32_t b)\n"
                          f"{{\n{writer.block(2)}\nreturn a ^ b;\n}}\n\n" for name in names),
        names=", ".join(names), count=FUNCTIONS)

/*
 * A small preemptive kernel for a Cortex-M or RISC-V, with the symbols and layouts of FreeRTOS, or
 * under -DZEPHYR of Zephyr. At the end it prints, for each task, how often it switched to it and
 * how much of its stack no longer has the paint.
 *
 * -DNAMES gives Zephyr's threads names. -DINLINE switches a Cortex-M's tasks with no handler.
 * -DCRASH ends in a fault. -DTURNS makes the work longer.
 */
#include <stdint.h>

#include "apart.h"

#define TASKS 4
#define STACK_WORDS 256
#define PAINT 0x5a5a5a5a
#ifndef TURNS
#define TURNS 500
#endif

typedef uintptr_t word;

#ifdef ZEPHYR
typedef struct k_thread {
	word *saved;
	word others[5];
#ifdef NAMES
	char name[32];
#endif
} block;

struct z_kernel {
	struct _cpu {
		uint32_t nested;
		char *irq_stack;
		block *volatile current;
	} cpus[1];
} _kernel;

block _k_thread_obj_flat, _k_thread_obj_deep, polite_thread, z_idle_threads[1];
static block *const blocks[TASKS] = { &_k_thread_obj_flat, &_k_thread_obj_deep, &polite_thread,
				      z_idle_threads };
#define CURRENT _kernel.cpus[0].current
#define TASK_ENTRY z_thread_entry
#else
typedef struct tskTaskControlBlock {
	word *saved;
	struct {
		word value;
		void *next, *previous, *owner, *list;
	} items[2];
	word priority, *stack;
	char pcTaskName[16];
} block;

block *volatile pxCurrentTCB, *volatile xIdleTaskHandle;
volatile long xSchedulerRunning;
static block heap[TASKS];
static block *const blocks[TASKS] = { heap, heap + 1, heap + 2, heap + 3 };
#define CURRENT pxCurrentTCB
#define TASK_ENTRY task_entry
#endif

_Alignas(16) word main_stack[STACK_WORDS];
static _Alignas(16) word stacks[TASKS][STACK_WORDS];
static volatile uint32_t running, switches[TASKS], done, sink;

FUNCTION void TASK_ENTRY(void);
FUNCTION void start(void);

FUNCTION __attribute__((used)) word *choose(word *pointer)
{
	CURRENT->saved = pointer;
	running = (running + 1) % TASKS;
	switches[running]++;
	CURRENT = blocks[running];
	return CURRENT->saved;
}

static word *clear_frame(word *top, int words)
{
	while (words--)
		*(volatile word *)--top = 0;
	return top;
}

#ifdef __riscv
#include "rtos-riscv.h"
#else
#include "rtos-cortex-m.h"
#endif

FUNCTION void crunch(int turns)
{
	while (turns--)
		sink++;
}

FUNCTION void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		crunch(TURNS);
	KEEP();
}

FUNCTION void print(uint32_t number)
{
	for (int shift = 28; shift >= 0; shift -= 4)
		put("0123456789abcdef"[number >> shift & 15]);
	put('\n');
}

FUNCTION void finish(void)
{
	disable_interrupts();
	for (int task = 0; task < TASKS; task++) {
		uint32_t untouched = 0;

		while (stacks[task][untouched] == PAINT)
			untouched++;
		print(switches[task]);
		print((STACK_WORDS - untouched) * sizeof(word));
	}
#ifdef CRASH
	*(volatile int *)0x70000004 = 1;
#endif
	power_off();
	for (;;)
		__asm__ volatile("wfi");
}

FUNCTION void TASK_ENTRY(void)
{
	uint32_t self = running;

	enable_interrupts();
	for (int round = 0; self < 3 && round < 20 + 10 * (int)self; round++) {
		descend(self == 1 ? 6 : 0);
		if (self == 2)
			give_way();
	}
	disable_interrupts();
	done++;
	enable_interrupts();
	while (self < 3)
		give_way();
	while (done < TASKS)
		wait();
	finish();
}

FUNCTION void create(int task, const char *name)
{
	for (int i = 0; i < STACK_WORDS; i++)
		((volatile word *)stacks[task])[i] = PAINT;
	blocks[task]->saved = first_frame(stacks[task] + STACK_WORDS);
	for (int i = 0; name[i]; i++) {
#ifndef ZEPHYR
		blocks[task]->items[0].owner = blocks[task];
		blocks[task]->pcTaskName[i] = name[i];
#elif defined(NAMES)
		blocks[task]->name[i] = name[i];
#endif
	}
}

FUNCTION void start(void)
{
	create(0, "flat");
	create(1, "deep");
	create(2, "<polite>");
	create(3, "rest");
	CURRENT = blocks[0];
	switches[0] = 1;
#ifndef ZEPHYR
	xIdleTaskHandle = blocks[3];
	xSchedulerRunning = 1;
#endif
	start_first_task(CURRENT->saved);
}

/*
 * A program of its own: print the instruction at each of some positions in a trace's first stream.
 *
 *   cc -O2 peek.c -o peek $(pkg-config --cflags --libs qtrail)
 *   ./peek qtrail.data 1M 0 500K
 */
#include <inttypes.h>
#include <qtrail.h>
#include <stdio.h>

/* False if no instruction retires in @chunk. */
static bool print_first(const struct qt_chunk *chunk)
{
	for (uint32_t step = 0; step < chunk->step_count; step++) {
		const struct qt_path *path = chunk->paths[chunk->steps[step]];

		if (path->insn_count) {
			printf("%" PRIu64 " 0x%" PRIx64 " %s\n", chunk->position, path->insns->pc,
			       qt_disassemble(chunk->trace, path->block, path->insns));
			return true;
		}
	}
	return false;
}

static int peek(struct qt_source *source, const char *text, struct qt_error *error)
{
	const struct qt_chunk *chunk;
	uint64_t position;

	if (qt_parse_count(text, &position))
		return qt_fail(error, QT_EINVAL, "'%s' is not a position", text);
	int result = qt_source_seek(source, position, error);

	while (result >= 0 && (result = qt_source_next(source, &chunk, error)) > 0) {
		if (chunk->stream->id == 0 && print_first(chunk))
			return 0;
	}
	return result ? result : qt_fail(error, QT_ENOENT, "the stream ends before %s", text);
}

int main(int argc, char **argv)
{
	struct qt_source *source;
	struct qt_error error;

	if (argc < 3) {
		fprintf(stderr, "usage: peek FILE POSITION...\n");
		return 2;
	}
	int err = qt_source_open(argv[1], NULL, &source, &error);

	for (int i = 2; i < argc && !err; i++)
		err = peek(source, argv[i], &error);
	if (err)
		fprintf(stderr, "peek: %s\n", error.message);
	qt_source_close(source);
	return err ? 2 : 0;
}

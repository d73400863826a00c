/* Sum the address of every load in a trace, as loads.py does. */
#include <inttypes.h>
#include <qtrail.h>

static uint64_t sum_loads(const struct qt_chunk *chunk)
{
	const uint64_t *address = chunk->addresses;
	uint64_t sum = 0;

	for (uint32_t step = 0; step < chunk->step_count; step++) {
		const struct qt_path *path = chunk->paths[chunk->steps[step]];

		for (uint32_t i = 0; i < path->site_count; i++)
			sum += *address++ & ((uint64_t)(path->sites[i].flags & QT_SITE_STORE) - 1);
	}
	return sum;
}

int main(int argc, char **argv)
{
	struct qt_source *source;
	const struct qt_chunk *chunk;
	struct qt_error error;
	uint64_t sum = 0;
	int result = qt_source_open(argv[argc > 1], NULL, &source, &error);

	while (result >= 0 && (result = qt_source_next(source, &chunk, &error)) > 0)
		sum += sum_loads(chunk);
	if (result < 0)
		fprintf(stderr, "%s\n", error.message);
	else
		printf("%" PRIu64 "\n", sum);
	qt_source_close(source);
	return result < 0;
}

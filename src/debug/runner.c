#include "debug/runner.h"

#include <unistd.h>

#include "base/array.h"

int runner_begin(struct runner *runner, struct replicas *replicas,
		 const struct checkpoint *checkpoint, struct qt_error *error)
{
	runner_end(runner);
	int replica = replicas_copy(replicas, checkpoint->replica, error);

	if (replica < 0)
		return replica;
	*runner = (struct runner){ replicas, replica, checkpoint->moment, checkpoint->moment };
	return 0;
}

void runner_end(struct runner *runner)
{
	if (runner->replicas)
		close(runner->replica);
	runner->replicas = NULL;
}

struct debug_order runner_order(const struct timeline *timeline, uint64_t moment)
{
	moment = timeline_shown(timeline, moment, false);
	const struct stretch *stretch = timeline_stretch(timeline, moment);

	return (struct debug_order){ DEBUG_RUN, stretch->signal ? DEBUG_AT_SIGNAL : 0,
				     stretch->stream->tid, .number = moment, .size = stretch->pc };
}

int runner_send(struct runner *runner, struct debug_order order, const struct watch_search *search,
		struct qt_error *error)
{
	if (search) {
		order.flags |= DEBUG_SEES_ACCESSES | search->filter.flags |
			       (search->range.backward ? DEBUG_LAST_HIT : 0);
		order.watched_tid = search->filter.stream ? search->filter.stream->tid : 0;
	}
	int err = replicas_send(
		runner->replicas, runner->replica, order, search ? search->watches->each : NULL,
		search ? search->watches->count * sizeof(struct debug_watch) : 0, error);

	runner->goal = order.number;
	if (err)
		runner_end(runner);
	return err;
}

int runners_await(struct runner *runners, size_t count, bool waits, size_t *which,
		  struct qt_error *error)
{
	struct replicas *replicas = NULL;
	int sockets[MOST_RUNNING_REPLICAS];
	struct debug_stop stop = { 0 };

	for (size_t i = 0; i < count; i++) {
		sockets[i] = runners[i].replicas ? runners[i].replica : -1;
		replicas = replicas ? replicas : runners[i].replicas;
	}
	int result = replicas_await_stop(replicas, sockets, count, waits, which, &stop, error);

	if (result < 0)
		runner_end(&runners[*which]);
	if (result <= 0)
		return result;
	struct runner *runner = &runners[*which];

	/* A string instruction that a change of threads interrupts has not retired by then. */
	stop.hit.moment = MAX_OF(MIN_OF(stop.hit.moment, runner->goal - 1), runner->at);
	runner->at = runner->goal;
	runner->stop = stop;
	return 1;
}

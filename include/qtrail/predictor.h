/*
 * A branch predictor of your own. Define these functions in a C or C++ file, then:
 *
 *   cc -O2 -shared -fPIC mine.c -o mine.so
 *   qtrail predict --predictor ./mine.so
 *
 * Each guest thread or vCPU gets a predictor to itself, and several may run at the same time: keep
 * all state in the object that qt_predictor_create() returns.
 */
#ifndef QTRAIL_PREDICTOR_H
#define QTRAIL_PREDICTOR_H

#include <qtrail/branch.h>

/*
 * @options is what follows the colon in ./mine.so:OPTIONS, or "". Set *@bits to the storage that
 * hardware would need. Return NULL to refuse the options.
 */
QT_API void *qt_predictor_create(const char *options, uint64_t *bits);
QT_API void qt_predictor_destroy(void *predictor);

/*
 * Define one of these two. The first is asked whether each conditional branch will be taken, the
 * second where each taken indirect jump or call will go. @branch holds only what its opcode says.
 */
QT_API bool qt_predictor_predict(void *predictor, const struct qt_branch *branch);
QT_API uint64_t qt_predictor_predict_target(void *predictor, const struct qt_branch *branch);

/* Then this tells what happened. It gets every branch whose outcome is known, predicted or not. */
QT_API void qt_predictor_update(void *predictor, const struct qt_branch *branch);

#endif

/* A second thread, and then the first, end by the three instructions of leave.S. */
#include "guest.h"

void *leave_thread(void *);

int main(void)
{
	run_thread(leave_thread, 0);
	leave_thread(NULL);
}

/* Two threads end by the three instructions of leave.S. With musl, such a one cannot be joined. */
#include "guest.h"

void *leave_thread(void *);

int main(void)
{
	start_thread(leave_thread, 0);
	leave_thread(NULL);
}

/* Loads, calls and unloads each LIBRARY FUNCTION of its arguments, and prints the addresses. */
#include <dlfcn.h>

#include "guest.h"

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		void *library = dlopen(argv[i], RTLD_NOW);

		REQUIRE(library);
		int (*function)(int) = (int (*)(int))dlsym(library, argv[i + 1]);

		REQUIRE(function(i) == i + 1);
		printf("%lu\n", (unsigned long)function & ~1UL);
		REQUIRE(!dlclose(library));
	}
	return 0;
}

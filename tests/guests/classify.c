/* Code of which each input runs another part. The input is the first argument, or its file. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int digits, spaces, letters, others;

void never_called(void)
{
	puts("never");
}

int depth_of(const char *text)
{
	if (*text != '(')
		return 0;
	return 1 + depth_of(text + 1);
}

void classify(char letter)
{
	if (letter >= '0' && letter <= '9') {
		digits++; /* a digit */
		return;
	}
	switch (letter) {
	case ' ':
	case '\t':
		spaces++; /* a space */
		break;
	case 'a':
	case 'b':
	case 'c':
	case 'd':
	case 'e':
		letters++; /* a letter */
		break;
	case '!':
		abort();
	case '~':
		while (letter)
			others++;
		break;
	default:
		others++;
	}
}

int main(int argc, char **argv)
{
	char text[64] = "";
	FILE *file = argc > 1 ? fopen(argv[1], "r") : stdin;

	if (!file)
		strcpy(text, argv[1]);
	else if (!fgets(text, sizeof(text), file))
		return 3;
	for (int i = 0; text[i]; i++)
		classify(text[i]);
	if (depth_of(text) > 10)
		never_called();
	puts("done");
	return 0;
}

/* A library with one function, NAME. */
int NAME(int value)
{
	return value + 1;
}

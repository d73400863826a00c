// An exception that passes a destructor and is caught in the second of five frames of one function.
static volatile int sink;

extern "C" __attribute__((noipa)) void mark()
{
	sink = sink + 1;
}

namespace deep
{

struct guard {
	__attribute__((noipa)) ~guard()
	{
		mark();
		sink = 0;
	}
};

__attribute__((noipa)) void fail(int value)
{
	guard local;

	if (value)
		throw value;
}

__attribute__((noipa)) void descend(int depth)
{
	if (depth == 3) {
		try {
			descend(depth - 1);
		} catch (int) {
			mark();
		}
	} else if (depth) {
		descend(depth - 1);
	} else {
		fail(1);
	}
	sink = 0;
}

} // namespace deep

int main()
{
	deep::descend(4);
	mark();
	return 0;
}

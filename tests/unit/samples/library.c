// The tests know the line of each call in this file.
void sample_outer(void (*callback)(void));

static volatile int after; // keeps each call from being a jump

static inline __attribute__((always_inline)) void inner(void (*callback)(void))
{
	callback();
	after++;
}

static __attribute__((noinline)) void hidden(void (*callback)(void))
{
	inner(callback);
	after++;
}

void sample_outer(void (*callback)(void))
{
	hidden(callback);
	after++;
}

#include "os/os.h"

#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <wctype.h>

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * ST_SECOND + now.tv_nsec;
}

int64_t st_os_wall_time(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t st_os_steady_time(void)
{
	return read_clock(CLOCK_BOOTTIME);
}

void st_os_calendar(int64_t seconds, bool local, struct tm *calendar)
{
	time_t time = seconds;
	if (!(local ? localtime_r : gmtime_r)(&time, calendar))
		*calendar = (struct tm){ 0 };
}

static locale_t unicode;

static void load_unicode(void)
{
	unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

uint32_t st_os_lower_case(uint32_t code_point)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_unicode);
	return unicode ? towlower_l(code_point, unicode) : towlower(code_point);
}

void st_os_host_name(char *name, size_t size)
{
	memset(name, 0, size);
	gethostname(name, size - 1);
}

bool st_os_wants_colour(int fd)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return isatty(fd) && !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static void (*interrupt_handler)(int signal);

static void on_signal(int number)
{
	int saved = errno;
	if (number != SIGPIPE && number != SIGXFSZ)
		interrupt_handler(number);
	errno = saved;
}

// SIGPIPE and SIGXFSZ are caught so that a write fails instead. Ignoring them would do that too,
// but a launched command would inherit it.
void st_os_on_interrupt(void (*handler)(int signal))
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ };
	struct sigaction action = { .sa_handler = on_signal }, inherited;
	interrupt_handler = handler;
	for (size_t i = 0; i < ST_COUNT(numbers); i++) {
		sigaction(numbers[i], NULL, &inherited);
		if (inherited.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
}

// The stand-ins refuse all use, and a launched command does not inherit them.
void st_os_reserve_streams(void)
{
	int fd;
	while ((fd = open("/", O_PATH | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close(fd);
}

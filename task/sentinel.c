#include "task/sentinel.h"

#include "common/local.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

int sentinel_run(void)
{
    struct signalfd_siginfo info;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);

    struct pollfd watched[] = {{.fd = signalfd(-1, &all, 0), .events = POLLIN},
                               {.fd = STDIN_FILENO}};

    while (watched[0].fd >= 0 && TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0 &&
           !watched[1].revents && read(watched[0].fd, &info, sizeof(info)) == sizeof(info)) {
        uint8_t number = (uint8_t)info.ssi_signo;

        if ((pid_t)info.ssi_pid == getppid())
            local_send(STDIN_FILENO, &number, 1, nullptr, 0);
    }
    return EXIT_SUCCESS;
}

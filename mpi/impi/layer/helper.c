/*
 * MPI promises that a started transfer completes, even while its rank is blocked elsewhere, as in a
 * native call that we never see. So a thread moves such transfers along. It never calls MPI.
 */
#include "mpi/impi/layer/layer.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum {
    BUSY_PERIOD_US = 1000,
    IDLE_PERIOD_US = 20000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;
static _Atomic int demand;
static _Atomic bool is_stopping;

void helper_lock(void)
{
    pthread_mutex_lock(&lock);
    if (world.held)
        layer_check(receive_resume());
}

void helper_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void helper_demand(int change)
{
    atomic_store_explicit(&demand, atomic_load_explicit(&demand, memory_order_relaxed) + change,
                          memory_order_relaxed);
}

bool helper_is_caller(void)
{
    return pthread_equal(pthread_self(), thread);
}

static void *help(void *unused)
{
    for (bool is_needed = false; !is_stopping;
         usleep(is_needed ? BUSY_PERIOD_US : IDLE_PERIOD_US)) {
        is_needed = false;
        if (pthread_mutex_trylock(&lock) != 0)
            continue;
        is_needed = demand > 0 || world.busy;
        if (is_needed && !world.is_broken)
            session_await(nullptr, nullptr, false);
        helper_unlock();
    }
    return unused;
}

void helper_start(void)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    helper_lock();
    if (pthread_create(&thread, nullptr, help, nullptr) != 0)
        layer_fail("cannot start a thread. Raise its limit on processes");
    helper_unlock();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void helper_stop(void)
{
    is_stopping = true;
    pthread_join(thread, nullptr);
}

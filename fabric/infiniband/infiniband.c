#include "fabric/infiniband/discovery.h"
#include "fabric/infiniband/modules.h"
#include "fabric/infiniband/performance.h"
#include "fabric/transport/transport.h"

static int explore(struct survey *survey, struct error *err)
{
    survey->session = mailer_open(survey, survey->config->device, survey->config->port, err);
    if (!survey->session || discovery_run(survey->session, err) < 0)
        return -1;
    survey->stage = "reading counters";
    performance_run(survey->session);
    return 0;
}

static void fetch(struct reading *reading)
{
    modules_fetch(reading->survey->session, reading);
}

static void await(struct survey *survey)
{
    mailer_run(survey->session);
}

static void close_session(struct survey *survey)
{
    mailer_close(survey->session);
}

const struct transport infiniband_transport = {explore, fetch, await, close_session};

/* rigging-keeper: keeps the vigil over a node's agent, where slurmstepd must not wait. */
#include "common/local.h"
#include "spank/vigil.h"

#include <err.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int main(void)
{
    static struct vigil vigil;
    int fds[VIGIL_FDS];

    if (local_receive(STDIN_FILENO, &vigil, sizeof(vigil), fds, VIGIL_FDS, MSG_TRUNC) !=
            sizeof(vigil) ||
        vigil.setup.version != CONTROL_VERSION)
        errx(EXIT_FAILURE, "only the rigging.so of the same release runs this");
    vigil.agent.process = fds[VIGIL_FD_PROCESS];
    vigil.agent.control = fds[VIGIL_FD_CONTROL];
    slurm_init(nullptr);
    vigil_keep(&vigil);
    return EXIT_SUCCESS;
}

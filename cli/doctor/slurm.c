/* Slurm's side. srun is asked, as it reads the same files as slurmd and loads the same plugins. */
#include "cli/command.h"
#include "cli/doctor/doctor.h"
#include "cli/site.h"
#include "mpi/tree/auth.h"

#include <regex.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLUGSTACK_LINE "'required " PLUGIN_DIR "/rigging.so'"

static void keep_first_line(struct error *output)
{
    output->text[strcspn(output->text, "\n")] = '\0';
}

static bool has_line(const char *text, const char *pattern)
{
    regex_t compiled;

    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
        return false;

    bool is_found = regexec(&compiled, text, 0, nullptr, 0) == 0;

    regfree(&compiled);
    return is_found;
}

enum result doctor_release(struct finding *finding)
{
    struct error version;
    char ours[16];
    char pattern[32];

    snprintf(ours, sizeof(ours), "%d.%02d", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
             SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
    snprintf(pattern, sizeof(pattern), "^slurm[^ ]* %s[.]", ours);
    /* srun would load the plugins first, and stop at one of another release. */
    if (command_run("scontrol --version 2>&1", &finding->detail) < 0) {
        keep_first_line(&finding->detail);
        return finding_fail(finding, "Put Slurm's commands on PATH, with a slurm.conf to read");
    }
    version = finding->detail;
    if (has_line(version.text, pattern))
        return finding_ok(finding, "%s, and we were built for %s", version.text, ours);
    error_set(&finding->detail, "%.80s, but we were built for %s", version.text, ours);
    return finding_fail(finding, "Build " PACKAGE " again for this Slurm, and restart slurmd");
}

enum result doctor_plugstack(struct finding *finding)
{
    struct error *said = &finding->detail;

    if (command_run(SITE_QUESTION " 2>&1", said) == 0)
        return finding_ok(finding, "srun loads rigging.so, and its arguments are valid");
    if (has_line(said->text, "unrecognized option")) {
        error_set(said, "srun does not load rigging.so");
        return finding_fail(finding, "Add " PLUGSTACK_LINE " to plugstack.conf, beside slurm.conf");
    }
    keep_first_line(said);
    return finding_fail(finding, "Mend plugstack.conf, where " PLUGSTACK_LINE " is enough");
}

enum result doctor_mpi_types(struct finding *finding)
{
    struct error *said = &finding->detail;

    if (command_run("srun --mpi=list 2>&1", said) < 0) {
        keep_first_line(said);
        return finding_fail(finding, "Make 'srun --mpi=list' work");
    }
    if (has_line(said->text, "[[:blank:]]auto$") && has_line(said->text, "[[:blank:]]pmgr$"))
        return finding_ok(finding, "srun has --mpi=auto and --mpi=pmgr");
    error_set(said, "srun lacks --mpi=auto or --mpi=pmgr");
    return finding_fail(finding,
                        "Add " PLUGIN_DIR " to PluginDir in slurm.conf, and restart slurmd");
}

enum result doctor_munge(struct finding *finding)
{
    struct auth_claim claim = {AUTH_CALLER, 0, {}};
    struct site site = {};
    struct error unused;

    /* If that fails, the plugstack check says why, and MUNGE's own socket is tried. */
    if (freopen("/dev/null", "w", stderr))
        site_ask(&site, &unused);

    const struct auth auth = {site.munge_socket, 0};
    char *credential = auth_sign(&auth, &claim, &finding->detail);
    bool is_valid = credential && auth_verify(&auth, credential, &claim, &finding->detail) == 0;

    free(credential);
    if (is_valid)
        return finding_ok(finding, "munged signs and verifies a credential");
    return finding_fail(finding,
                        "Start munged, or give its socket as munge-socket= in plugstack.conf");
}

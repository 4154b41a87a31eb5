#include "report/cli/pager.h"

#include "libsample/base/file.h"

#include <signal.h>
#include <sys/ioctl.h>

/* Output is held back until it is known to be long, so that progress and short reports go straight
 * to the terminal whatever the pager is. */
struct pager {
    char *command;
    long lines_left; /* that fit on the terminal */
    struct buffer held;
    FILE *pipe;
};

static bool start(struct pager *pager)
{
    /* Keep colours, and leave the text on the screen afterwards. */
    setenv("LESS", "FRX", false);
    setenv("LV", "-c", false);
    /* NOLINTNEXTLINE(cert-env33-c): the command is the user's own, and holds nothing of a profile.
     */
    pager->pipe = popen(pager->command, "we");
    /* Ctrl-C is the pager's now: without us, it would be left fighting the shell for the terminal.
     */
    if (pager->pipe)
        signal(SIGINT, SIG_IGN);
    return pager->pipe;
}

static ssize_t write_page(void *cookie, const char *bytes, size_t size)
{
    struct pager *pager = cookie;
    buffer_add(&pager->held, bytes, size);
    for (size_t i = 0; !pager->pipe && i < size; i++)
        pager->lines_left -= bytes[i] == '\n';
    if (pager->lines_left > 0)
        return (ssize_t)size;
    int fd = pager->pipe || start(pager) ? fileno(pager->pipe) : STDOUT_FILENO;
    bool written = file_write(fd, pager->held.at, pager->held.len);
    pager->held.len = 0;
    return written ? (ssize_t)size : 0;
}

static int close_pager(void *cookie)
{
    struct pager *pager = cookie;
    bool written = file_write(STDOUT_FILENO, pager->held.at, pager->held.len);
    if (pager->pipe)
        pclose(pager->pipe);
    buffer_free(&pager->held);
    free(pager->command);
    free(pager);
    return written ? 0 : EOF;
}

FILE *pager_open(void)
{
    const char *chosen = getenv("OPREP_PAGER") ?: getenv("PAGER"), *type = getenv("TERM");
    struct winsize size;
    if ((chosen && (!*chosen || strcmp(chosen, "cat") == 0)) ||
        (!chosen && type && strcmp(type, "dumb") == 0) ||
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row)
        return NULL;
    /* The shell's 127 says that the pager is not installed; the report is then shown without it. */
    char *command =
        must_asprintf("trap : INT; %s\n[ $? != 127 ] || cat", chosen ?: "less 2>/dev/null");
    struct pager *pager = must_memdup(&(struct pager){command, size.ws_row}, sizeof *pager);
    FILE *out =
        fopencookie(pager, "w", (cookie_io_functions_t){.write = write_page, .close = close_pager});
    if (!out)
        close_pager(pager);
    return out;
}

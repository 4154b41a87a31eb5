/* Runs ./loaded ten times. Built with -DLOADED it is that program, in which `decoy` never runs.
 * When both are static, the address from which the first calls execve lies within `decoy`. */
#include <sys/wait.h>
#include <unistd.h>

#ifdef LOADED
__asm__(".text\n.type decoy, %function\ndecoy: .skip 1 << 20\n.size decoy, . - decoy");

int main(void)
{
    return 0;
}
#else
int main(void)
{
    int status = 0;
    for (int i = 0; i < 10 && !status; i++) {
        if (!fork())
            _exit(execl("./loaded", "loaded", NULL));
        wait(&status);
    }
    return status != 0;
}
#endif

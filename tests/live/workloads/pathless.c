/* pathless WAY FILE: loads the library FILE so that no path leads to it, and calls its `main`.
 * Before the call it prints "ready" and waits for a line of input. WAY is words that are joined by
 * dashes. A WAY that starts with "exec-" runs FILE as a program. */
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *way;

static int has(const char *word)
{
    return strstr(way, word) != NULL;
}

static int must(int result)
{
    if (result < 0) {
        perror(way);
        exit(1);
    }
    return result;
}

static void enter_new(char *folder)
{
    must(mkdtemp(folder) ? 0 : -1);
    if (has("private"))
        must(mount("none", folder, "tmpfs", 0, NULL));
    must(chdir(folder));
}

static void descend(void)
{
    char name[201] = "";
    memset(name, 'd', sizeof name - 1);
    for (int i = 0; i < 25; i++) {
        must(mkdir(name, 0700));
        must(chdir(name));
    }
}

/* It takes page faults meanwhile, which show that a recording has begun. */
static void await_input(void)
{
    volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (!poll(&(struct pollfd){.events = POLLIN}, 1, 20)) {
        *page = 1;
        madvise((void *)page, 1, MADV_DONTNEED);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    way = argv[1];
    int top = must(open(".", O_PATH)), from = must(open(argv[2], O_RDONLY));
    char folder[] = "folder.XXXXXX", other[32], path[64];
    if (!has("early"))
        enter_new(folder);
    if (has("long"))
        descend();

    const char *name = has("newline") ? "li\nb.so" : has("suffix") ? "lib.so (deleted)" : "lib.so";
    int fd = must(has("memfd")     ? memfd_create(name, 0)
                  : has("tmpfile") ? open(".", O_TMPFILE | O_RDWR, 0700)
                                   : open(name, O_CREAT | O_RDWR, 0700));
    must((int)sendfile(fd, from, NULL, 1 << 30));
    close(from);
    if (has("exec-"))
        must(fexecve(fd, (char *[]){"program", "0.4", NULL}, environ));
    if (has("early"))
        must(unlink(name));
    if (has("memfd") || has("tmpfile") || has("early"))
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    else
        snprintf(path, sizeof path, has("long") ? "/proc/self/cwd/%s" : "./%s", name);
    void *library = dlopen(path, RTLD_NOW);
    int (*run)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "main") : NULL;
    must(run ? 0 : -1);

    if (has("unlinked"))
        must(unlink(name));
    if (!has("open"))
        close(fd);
    if (!has("inside"))
        must(fchdir(top));
    snprintf(other, sizeof other, "%s.new", folder);
    if (has("renamed"))
        must(renameat(top, folder, top, other));
    if (has("locked"))
        must(fchmodat(top, ".", 0, 0));
    if (has("hidden"))
        must(mount("none", has("inside") ? "." : folder, "tmpfs", 0, NULL));
    if (has("chroot"))
        must(chroot(folder));

    puts("ready");
    fflush(stdout);
    await_input();
    int status = run(2, (char *[]){"library", "0.4", NULL});
    if (has("locked")) {
        snprintf(path, sizeof path, "/proc/self/fd/%d", top);
        must(chmod(path, 0700));
    }
    return status;
}

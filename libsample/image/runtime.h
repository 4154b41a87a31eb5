/* The JIT runtimes that we know, and what makes each name its code. */
#pragma once

struct runtime {
    const char *file;   /* a file that it maps; a trailing * matches anything */
    const char *image;  /* the name of the image for its code */
    const char *remedy; /* completes "To name it, " */
};

/* Numbers are from 0, which stands for an unknown runtime. */
unsigned runtime_of_file(const char *path);
unsigned runtime_of_image(const char *image);
const struct runtime *runtime_numbered(unsigned number);

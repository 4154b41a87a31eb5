/* The typed table: what a view makes of a selection, and all that a printer is given.
 *
 * A view offers its rows, has them arranged, and then puts the cells of those that are left. A
 * column exists from its first cell on. tables/spans.c is a small model. */
#pragma once

#include "libsample/base/intern.h"
#include "report/view/wording.h"

enum audience {
    FOR_PEOPLE, /* text, Markdown and the browser */
    FOR_JSON,
    FOR_CSV, /* it has no room for the parts of a row */
};

/* People see the columns in this order, except that all numbers are in the order of their events.
 * Machines see them as they were put. */
enum column_type {
    COLUMN_ADDRESS,
    COLUMN_AMOUNT, /* samples or weight, written as one word */
    COLUMN_COUNT,
    COLUMN_DURATION,
    COLUMN_PERCENT, /* `real` */
    COLUMN_REAL,    /* `real` */
    COLUMN_BOOL,
    COLUMN_TEXT,
    COLUMN_LOCATION, /* the file is `text`, and the line `number` */
    COLUMN_PATH,
    COLUMN_GROUP,
    COLUMN_NAME, /* shortened for people: `text`, or if that is NULL the function `number` */
    COLUMN_COMMAND,
    COLUMN_PARTS, /* in JSON: the parts of the row whose `text` is this column's key */
};

struct table_column {
    const char *key, *title; /* for machines, and for people; NULL to keep it from them */
    enum column_type type;
    int width;             /* the least, in text */
    uint32_t event;        /* plus one, if each event has such a column */
    enum amount_unit unit; /* of its amounts */
    bool if_varied;        /* people see it only if its cells differ */
    unsigned optional;  /* 1 or 2 if a narrow terminal may lack it; those with 1 get room first */
    const char *joint;  /* in text it is not aligned, but follows the name before it after this */
    const char *within; /* in JSON: the key of an object that holds it */
};

enum tone {
    TONE_PLAIN,
    TONE_BAD,
    TONE_GOOD,
    TONE_STRONG,
    TONE_FAINT,
};

/* All its strings are untrusted. */
struct table_cell {
    union {
        uint64_t number;
        double real;
    };
    const char *text;           /* beside a number: how people read it, if not in the usual way */
    const char *before, *after; /* for people; or NULL */
    enum tone tone;
    bool null; /* its value is not known */
};

enum row_kind {
    ROW_MAIN,
    ROW_PART,    /* of a main row, which it follows; but people see callers above theirs */
    ROW_REMARK,  /* a part that reads as a sentence, and is not aligned with the columns */
    ROW_TOTAL,   /* the first is of everything, and any others are of groups */
    ROW_COST,    /* for JSON: an object of its own, whose key is `text` */
    ROW_HEADING, /* for people: `text` heads the rows that follow */
    ROW_RULE,    /* for people: it parts one block of rows from the next */
    ROW_FACTS,   /* for JSON: its cells are about the whole table */
};

struct table_row {
    enum row_kind kind;
    const char *text;   /* a heading; of a part, "callers", "callees", "wakers" or NULL */
    uint32_t function;  /* that it is about, or NO_ID */
    uint32_t depth;     /* in a tree */
    size_t first, last; /* its cells, less `last` */
    bool idle;
};

/* Set the first group of members, leave the rest zeros, and call table_build. */
struct table {
    struct selection *selection; /* views add to its warnings */
    const struct view_options *view;
    const struct print_options *print;
    struct short_names *names;
    enum audience audience;
    const struct selection *old; /* with `diff`; both are NULL unless two profiles are compared */
    const struct diff *diff;

    VEC(struct table_column) columns;
    VEC(uint32_t) shown; /* the columns that the audience sees, in order */
    VEC(struct table_row) rows;
    VEC(struct table_cell) cells;
    VEC(uint32_t) column_of;   /* each cell */
    VEC(const char *) opening; /* for people: sentences in place of the report's usual header */
    VEC(const char *) figure;  /* and the lines of a drawing under them */
    const char *preface;       /* for people: a line above the titles, or NULL */
    VEC(const char *) notes;   /* and those under the rows */
    struct table *sequel;      /* one with other columns that follows it, or NULL; not in CSV */
    const char *key;           /* of a sequel: its rows' key in JSON */

    /* How text is laid out. */
    bool flush_left;    /* counts are aligned as in opreport's list of symbols */
    bool banded;        /* titles are as in opreport's summary, and are repeated above parts */
    bool is_screen;     /* it is a list on one screen, and its notes have the warnings */
    const char *branch; /* in a call tree: "caller" or "callee" */

    /* These are used while it is built. */
    struct groups groups;
    row_vec offered;
    enum row_order order;
    size_t top;       /* the most rows to keep; 0 for all */
    double threshold; /* if set, people are told how many rows were under it */
    bool is_tree;     /* the rows that are kept are the heaviest, and not the first */
    bool is_blank, in_idle;
    size_t item_size;
    string_vec blocks; /* each holds a row's amounts and item */
    struct interner keys;
    struct table_cell unseen;
    struct interner strings;
};

typedef void table_view(struct table *table);

table_view view_accesses, view_branches, view_callgraph, view_diff, view_flat, view_memory,
    view_processes, view_spans, view_tree, view_waits, view_why;

/* The table needs its selection for as long as it is used. */
void table_build(struct table *table, table_view *view);
void table_free(struct table *table);

/* ---- For printers ---- */

/* NULL if the row has no cell in that column. */
const struct table_cell *table_cell(const struct table *table, const struct table_row *row,
                                    uint32_t column);
/* The cell as people read it, safe for a terminal. It is shortened towards `room` columns, not
 * counting its `before` and `after`; 0 sets no limit. A function keeps the first form it gets. */
char *table_cell_text(const struct table *table, uint32_t column, const struct table_cell *cell,
                      int room) NEVER_NULL;
/* The whole text of a cell that is no number. */
const char *table_cell_string(const struct table *table, const struct table_cell *cell);

static inline bool column_is_number(const struct table_column *column)
{
    return column->type >= COLUMN_AMOUNT && column->type <= COLUMN_REAL;
}

/* ---- For views ---- */

/* The threshold that was given; or else `usual` for people, unless --top was; or else 0. */
double table_threshold(const struct table *table, double usual);
/* Makes the groups. `by` is of enum split. */
void table_begin(struct table *table, unsigned by, enum row_order order, size_t item_size);
/* Adds a row that is about nothing yet, with amounts and an item of zeros. It ranks after those
 * before it, and is valid until the next. */
struct row *table_offer(struct table *table, uint32_t group, uint32_t parent);
/* For a view that sums, in place of that: it adds the row only if none has these four numbers. */
struct row *table_find(struct table *table, uint32_t group, uint32_t parent, uint64_t which,
                       uint64_t rank);
/* Drops the small rows from `offered`, sorts the others with each followed by those under it, and
 * applies --top. If none is left it offers a blank one, whose cells only make the columns. */
void table_arrange(struct table *table);

static inline uint32_t table_row_id(const struct table *table, const struct row *row)
{
    return (uint32_t)(row - table->offered.at);
}

/* Gives the table an empty sequel, whose rows are added without being offered. */
struct table *table_add_sequel(struct table *table, const char *key);
/* Starts a row. `of` is the offered one that it belongs to, or NULL. */
struct table_row *table_add_row(struct table *table, enum row_kind kind, const struct row *of);
/* Adds a cell of zeros to it, for the caller to fill in. The arguments are a column's members. */
#define table_put(table, ...) table_put_cell(table, &(struct table_column){__VA_ARGS__})
struct table_cell *table_put_cell(struct table *table, const struct table_column *column);
/* A string that lasts as long as the table. */
#define table_printf(table, ...) intern_printf(&(table)->strings, __VA_ARGS__)

static inline struct table_cell number_if(bool known, uint64_t number)
{
    return (struct table_cell){.number = number, .null = !known};
}

static inline struct table_cell real_if(bool known, double real)
{
    return (struct table_cell){.real = real, .null = !known};
}
